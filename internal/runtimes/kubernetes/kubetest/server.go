// Package kubetest runs a real Kubernetes API server for tests.
package kubetest

import (
	"context"
	"crypto/rand"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/client-go/util/keyutil"
)

const startTimeout = 3 * time.Minute

// Server is an API server and its etcd, both listening on loopback only. No controller runs beside them.
type Server struct {
	// Config connects to the server as a cluster administrator.
	Config *rest.Config
	// Kubeconfig is the path of an equivalent kubeconfig file, with the context "test".
	Kubeconfig string
}

// Start runs the etcd and kube-apiserver on PATH until the test ends, and fails the test if either is missing.
// The flags are added to the API server's own.
func Start(t testing.TB, flags ...string) *Server {
	t.Helper()
	dir := t.TempDir()
	ports := freePorts(t, 3)
	etcdURL := fmt.Sprintf("http://127.0.0.1:%d", ports[0])
	peerURL := fmt.Sprintf("http://127.0.0.1:%d", ports[1])
	etcd := startProcess(t, dir, "etcd",
		"--data-dir="+filepath.Join(dir, "etcd"),
		"--listen-client-urls="+etcdURL,
		"--advertise-client-urls="+etcdURL,
		"--listen-peer-urls="+peerURL,
		"--initial-advertise-peer-urls="+peerURL,
		"--initial-cluster=default="+peerURL,
		"--unsafe-no-fsync",
	)

	token := rand.Text()
	key, err := keyutil.MakeEllipticPrivateKeyPEM()
	if err != nil {
		t.Fatal(err)
	}
	signingKey := writeFile(t, dir, "service-accounts.key", key)
	apiserver := startProcess(t, dir, "kube-apiserver", append([]string{
		"--etcd-servers=" + etcdURL,
		"--bind-address=127.0.0.1",
		"--advertise-address=127.0.0.1",
		// The default reconciler refuses to advertise a loopback address.
		"--endpoint-reconciler-type=none",
		fmt.Sprintf("--secure-port=%d", ports[2]),
		"--cert-dir=" + dir,
		"--token-auth-file=" + writeFile(t, dir, "tokens.csv", []byte(token+",admin,admin,system:masters\n")),
		"--authorization-mode=RBAC",
		"--service-account-issuer=https://kubernetes.default.svc",
		"--service-account-key-file=" + signingKey,
		"--service-account-signing-key-file=" + signingKey,
		"--service-cluster-ip-range=10.96.0.0/16",
		"--allow-privileged=true",
	}, flags...)...)

	server := &Server{
		Config: &rest.Config{
			Host:            fmt.Sprintf("https://127.0.0.1:%d", ports[2]),
			BearerToken:     token,
			TLSClientConfig: rest.TLSClientConfig{CAFile: filepath.Join(dir, "apiserver.crt")},
			WarningHandler:  rest.NoWarnings{},
			QPS:             -1,
		},
		Kubeconfig: filepath.Join(dir, "kubeconfig"),
	}
	server.waitUntilReady(t, etcd, apiserver)
	server.writeKubeconfig(t)
	return server
}

func (s *Server) waitUntilReady(t testing.TB, etcd, apiserver *process) {
	t.Helper()
	// The server is still writing its certificate. If client-go read the file while it is empty, it would trust nothing for minutes.
	config := rest.CopyConfig(s.Config)
	config.TLSClientConfig = rest.TLSClientConfig{Insecure: true}
	client, err := discovery.NewDiscoveryClientForConfig(config)
	if err != nil {
		t.Fatal(err)
	}
	deadline := time.After(startTimeout)
	for {
		err := ready(t.Context(), client.RESTClient())
		if err == nil {
			return
		}
		select {
		case <-etcd.exited:
			t.Fatalf("etcd exited:\n%s", etcd.logTail())
		case <-apiserver.exited:
			t.Fatalf("kube-apiserver exited:\n%s", apiserver.logTail())
		case <-deadline:
			t.Fatalf("kube-apiserver is not ready after %s: %v\n%s", startTimeout, err, apiserver.logTail())
		case <-time.After(200 * time.Millisecond):
		}
	}
}

func ready(ctx context.Context, client rest.Interface) error {
	for _, path := range []string{"/readyz", "/api/v1/namespaces/default"} {
		if err := client.Get().AbsPath(path).Do(ctx).Error(); err != nil {
			return err
		}
	}
	return nil
}

func (s *Server) writeKubeconfig(t testing.TB) {
	t.Helper()
	const name = "test"
	err := clientcmd.WriteToFile(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{name: {Server: s.Config.Host, CertificateAuthority: s.Config.CAFile}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{name: {Token: s.Config.BearerToken}},
		Contexts:       map[string]*clientcmdapi.Context{name: {Cluster: name, AuthInfo: name}},
		CurrentContext: name,
	}, s.Kubeconfig)
	if err != nil {
		t.Fatal(err)
	}
}

type process struct {
	logPath string
	exited  chan struct{}
}

func startProcess(t testing.TB, dir, name string, args ...string) *process {
	t.Helper()
	p := &process{logPath: filepath.Join(dir, name+".log"), exited: make(chan struct{})}
	log, err := os.Create(p.logPath)
	if err != nil {
		t.Fatal(err)
	}
	cmd := exec.Command(name, args...)
	cmd.Stdout, cmd.Stderr = log, log
	if err := cmd.Start(); err != nil {
		_ = log.Close()
		t.Fatalf("this test needs %s on PATH: %v", name, err)
	}
	go func() {
		_ = cmd.Wait()
		_ = log.Close()
		close(p.exited)
	}()
	t.Cleanup(func() {
		_ = cmd.Process.Kill()
		<-p.exited
	})
	return p
}

func (p *process) logTail() string {
	log, err := os.ReadFile(p.logPath)
	if err != nil {
		return err.Error()
	}
	return string(log[max(0, len(log)-4096):])
}

// freePorts keeps every port open until it has them all, so that they are distinct.
func freePorts(t testing.TB, count int) []int {
	t.Helper()
	ports := make([]int, count)
	for i := range ports {
		listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
		if err != nil {
			t.Fatal(err)
		}
		defer func() { _ = listener.Close() }()
		ports[i] = listener.Addr().(*net.TCPAddr).Port
	}
	return ports
}

func writeFile(t testing.TB, dir, name string, data []byte) string {
	t.Helper()
	path := filepath.Join(dir, name)
	if err := os.WriteFile(path, data, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}
