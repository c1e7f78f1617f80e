package main

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha256"
	"crypto/x509"
	"encoding/binary"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/sluice-run/sluice/internal/model/manifest"
)

// unsealer returns the entries of a SealedSecret, given the files of the controller's keys.
type unsealer func(ts *testscript.TestScript, sealed *manifest.Document, keyFiles []string) map[string][]byte

func TestSealing(t *testing.T) {
	if testing.Short() {
		t.Skip("it runs the binary many times")
	}
	runSealingScripts(t, "sealing", unsealInProcess)
}

// runSealingScripts runs the scripts in a folder of testdata, which have two more commands:
//
//	certificate FILE KEY DAYS   write a certificate that expires in DAYS, and its private key
//	unseal PATH KEY ...         print "name.key=value" for each entry of each SealedSecret in a file of the branch
func runSealingScripts(t *testing.T, folder string, unseal unsealer) {
	params := scriptParams(t)
	params.Dir = filepath.Join("..", "..", "testdata", folder)
	params.Cmds["certificate"] = writeCertificate
	params.Cmds["unseal"] = func(ts *testscript.TestScript, _ bool, args []string) {
		ts.Check(ts.Exec("git", "show", "rendered:"+args[0]))
		documents, err := manifest.ParseStream([]byte(ts.ReadFile("stdout")))
		ts.Check(err)
		var lines []byte
		for _, d := range documents {
			if d.Kind != "SealedSecret" {
				continue
			}
			entries := unseal(ts, d, args[1:])
			for _, key := range slices.Sorted(maps.Keys(entries)) {
				lines = fmt.Appendf(lines, "%s.%s=%s\n", d.Name, key, entries[key])
			}
		}
		_, err = ts.Stdout().Write(lines)
		ts.Check(err)
	}
	testscript.Run(t, params)
}

func writeCertificate(ts *testscript.TestScript, _ bool, args []string) {
	days, err := strconv.Atoi(args[2])
	ts.Check(err)
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	ts.Check(err)
	template := &x509.Certificate{NotBefore: time.Now().AddDate(-1, 0, 0), NotAfter: time.Now().AddDate(0, 0, days)}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	ts.Check(err)
	ts.Check(os.MkdirAll(filepath.Dir(ts.MkAbs(args[0])), 0o755))
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}), 0o600))
	ts.Check(os.WriteFile(ts.MkAbs(args[1]), pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)}), 0o600))
}

// unsealInProcess does what the controller does. The servers suite has kubeseal do it.
func unsealInProcess(ts *testscript.TestScript, d *manifest.Document, keyFiles []string) map[string][]byte {
	var sealed struct {
		Metadata struct{ Annotations map[string]string }
		Spec     struct{ EncryptedData map[string][]byte }
	}
	ts.Check(json.Unmarshal(d.JSON, &sealed))
	label := d.Namespace + "/" + d.Name
	if sealed.Metadata.Annotations["sealedsecrets.bitnami.com/cluster-wide"] == "true" {
		label = ""
	} else if sealed.Metadata.Annotations["sealedsecrets.bitnami.com/namespace-wide"] == "true" {
		label = d.Namespace
	}
	entries := map[string][]byte{}
	for name, text := range sealed.Spec.EncryptedData {
		end := 2 + int(binary.BigEndian.Uint16(text))
		for _, file := range keyFiles {
			block, _ := pem.Decode([]byte(ts.ReadFile(file)))
			key, err := x509.ParsePKCS1PrivateKey(block.Bytes)
			ts.Check(err)
			if session, err := rsa.DecryptOAEP(sha256.New(), nil, key, text[2:end], []byte(label)); err == nil {
				block, err := aes.NewCipher(session)
				ts.Check(err)
				gcm, err := cipher.NewGCM(block)
				ts.Check(err)
				entries[name], err = gcm.Open(nil, make([]byte, gcm.NonceSize()), text[end:], nil)
				ts.Check(err)
			}
		}
		if _, opened := entries[name]; !opened {
			ts.Fatalf("no key opens %s of %s", name, d.Name)
		}
	}
	return entries
}
