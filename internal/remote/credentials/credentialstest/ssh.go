package credentialstest

import (
	"bytes"
	"crypto/ed25519"
	"encoding/pem"
	"errors"
	"io"
	"net"
	"os/exec"
	"testing"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"
)

// SSHServer describes a server that accepts Key and rejects WrongKey. KnownHost is its line for known_hosts.
type SSHServer struct{ URL, Key, WrongKey, KnownHost string }

// ServeSSH serves the repository in dir for fetching, under any path.
func ServeSSH(t testing.TB, dir string) SSHServer {
	host, wrongKey := newSSHKey(t)
	user, key := newSSHKey(t)
	config := &ssh.ServerConfig{PublicKeyCallback: func(_ ssh.ConnMetadata, offered ssh.PublicKey) (*ssh.Permissions, error) {
		if !bytes.Equal(offered.Marshal(), user.PublicKey().Marshal()) {
			return nil, errors.New("unknown key")
		}
		return &ssh.Permissions{}, nil
	}}
	config.AddHostKey(host)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for connection, err := listener.Accept(); err == nil; connection, err = listener.Accept() {
			go serveUploadPack(connection, config, dir)
		}
	}()
	address := listener.Addr().String()
	return SSHServer{"ssh://git@" + address, key, wrongKey, knownhosts.Line([]string{address}, host.PublicKey())}
}

func newSSHKey(t testing.TB) (ssh.Signer, string) {
	_, key, _ := ed25519.GenerateKey(nil)
	signer, err := ssh.NewSignerFromKey(key)
	if err != nil {
		t.Fatal(err)
	}
	block, err := ssh.MarshalPrivateKey(key, "")
	if err != nil {
		t.Fatal(err)
	}
	return signer, string(pem.EncodeToMemory(block))
}

// serveUploadPack answers every command with git upload-pack in dir.
func serveUploadPack(connection net.Conn, config *ssh.ServerConfig, dir string) {
	_, channels, requests, err := ssh.NewServerConn(connection, config)
	if err != nil {
		return
	}
	go ssh.DiscardRequests(requests)
	for offered := range channels {
		channel, requests, err := offered.Accept()
		if err != nil {
			return
		}
		for request := range requests {
			if _ = request.Reply(true, nil); request.Type != "exec" {
				continue
			}
			git := exec.Command("git", "upload-pack", dir)
			git.Stdout = channel
			stdin, _ := git.StdinPipe()
			go func() { _, _ = io.Copy(stdin, channel); _ = stdin.Close() }()
			_ = git.Run()
			_, _ = channel.SendRequest("exit-status", false, make([]byte, 4))
			_ = channel.Close()
		}
	}
}
