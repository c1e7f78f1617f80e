package seal

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/manifest"
	"github.com/sluice-run/sluice/internal/model/volatile"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func parse(text string) (objects []manifest.Object) {
	for _, d := range must(manifest.ParseStream([]byte(text))) {
		objects = append(objects, manifest.Object{Document: d})
	}
	return objects
}

func newTarget() *Target {
	return &Target{publicKey: &must(rsa.GenerateKey(rand.Reader, 1024)).PublicKey, fingerprint: "first", scope: strict}
}

func input(target *Target, text string) Input {
	app := &application.Application{Name: "shop", Cluster: &application.Cluster{Name: "east"}, Destination: application.Destination{Namespace: "shop"}}
	return Input{Request: Request{Target: target, Inputs: "first"}, App: app, Objects: parse(text)}
}

const secretHead = "apiVersion: v1\nkind: Secret\n"

func TestParseCertificate(t *testing.T) {
	now := time.Date(2030, 1, 2, 0, 0, 0, 0, time.UTC)
	rsaKey, otherKey := must(rsa.GenerateKey(rand.Reader, 1024)), must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	certificate := func(public any, days int) string {
		template := &x509.Certificate{NotAfter: now.AddDate(0, 0, days)}
		return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: must(x509.CreateCertificate(rand.Reader, template, template, public, rsaKey))}))
	}
	valid := certificate(rsaKey.Public(), 1)
	for name, test := range map[string]struct{ file, problem string }{
		"valid":          {valid, ""},
		"BOM and CRLF":   {"\ufeff" + strings.ReplaceAll(valid, "\n", "\r\n"), ""},
		"UTF-16":         {must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(valid)), ""},
		"with a comment": {"# prod-east\n" + valid + certificate(otherKey.Public(), 1), ""},
		"expired":        {certificate(rsaKey.Public(), -1), "it expired on 2030-01-01"},
		"not RSA":        {certificate(otherKey.Public(), 1), "its key is ECDSA"},
		"empty":          {"", "no certificate"},
		"with its key":   {valid + string(pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY"})), "holds a private key"},
	} {
		key, err := parseCertificate([]byte(test.file), now)
		if test.problem == "" && (err != nil || !key.Equal(rsaKey.Public())) || test.problem != "" && !strings.Contains(fmt.Sprint(err), test.problem) {
			t.Errorf("%s: got %v, want %q", name, err, test.problem)
		}
	}
}

func TestSealKeepsMetadata(t *testing.T) {
	target := newTarget()
	target.scope = namespaceWide
	out := must(Seal(input(target, secretHead+`
metadata:
  name: db
  labels: {app: shop}
  annotations: {helm.sh/hook: pre-install, kubectl.kubernetes.io/last-applied-configuration: hunter2}
type: kubernetes.io/basic-auth
immutable: true
stringData: {password: hunter2}`)))
	fields := must(out.Objects[0].Fields())
	clear(encryptedData(fields))
	const want = `apiVersion: bitnami.com/v1alpha1
kind: SealedSecret
metadata:
  annotations: {helm.sh/hook: pre-install, sealedsecrets.bitnami.com/namespace-wide: "true"}
  labels: {app: shop}
  name: db
  namespace: shop
spec:
  encryptedData: {}
  template:
    immutable: true
    metadata: {annotations: {sealedsecrets.bitnami.com/namespace-wide: "true"}, labels: {app: shop}, name: db, namespace: shop}
    type: kubernetes.io/basic-auth`
	if got := must(manifest.New(fields)); got.Digest != parse(want)[0].Digest {
		t.Errorf("got\n%s", got.YAML)
	}
}

func TestSealRefuses(t *testing.T) {
	target := newTarget()
	for problem, text := range map[string]string{
		"not base64":  secretHead + "metadata: {name: db}\ndata: {password: hunter2!}",
		"has no name": secretHead + "metadata: {generateName: db-}\nstringData: {password: hunter2}",
		"namespace":   secretHead + "metadata: {name: db}\nstringData: {password: hunter2}",
		"already has": secretHead + "metadata: {name: db}\nstringData: {password: hunter2}\n---\napiVersion: bitnami.com/v1alpha1\nkind: SealedSecret\nmetadata: {name: db}",
	} {
		in := input(target, text)
		if problem == "namespace" {
			in.App.Destination.Namespace = ""
		}
		if _, err := Seal(in); !strings.Contains(fmt.Sprint(err), problem) || strings.Contains(fmt.Sprint(err), "hunter2") {
			t.Errorf("got %v, want %q", err, problem)
		}
	}
}

func TestChecksums(t *testing.T) {
	digest, decrypted := strings.Repeat("ab", 32), strings.Repeat("cd", 32)
	plain := checksums{known: []string{decrypted}, hasSecrets: true, configIsPlain: true}
	for _, test := range []struct {
		c           checksums
		at          place
		name, value string
		want        bool
	}{
		{plain, podAnnotation, "checksum/secret", digest, true},
		{plain, podAnnotation, "checksum/env", digest[:8], true},
		{plain, podAnnotation, "rollme-secret", digest, true},
		{plain, podAnnotation, "checksum/config", digest, false},
		{checksums{hasSecrets: true}, podAnnotation, "checksum/config", digest, true},
		{checksums{hasSecrets: true}, podAnnotation, "checksum/configmap", digest, false},
		{plain, podAnnotation, "checksum/configmap", decrypted, true},
		{plain, podAnnotation, "git-sha", digest[:40], false},
		{plain, podAnnotation, "shard", "12345678", false},
		{plain, podAnnotation, "checksum/secret", "v2", false},
		{plain, ownAnnotation, "operator/spec-hash", digest, false},
		{plain, ownAnnotation, "secret-hash", digest, true},
		{plain, envValue, "SECRET_CHECKSUM", digest, true},
		{plain, envValue, "ROOT_PASSWORD_SHA2", decrypted, false},
		{checksums{}, podAnnotation, "checksum/secret", digest, false},
	} {
		if got := test.c.is(test.at, test.name, test.value); got != test.want {
			t.Errorf("%+v: got %v", test, got)
		}
	}
}

func TestMustAgree(t *testing.T) {
	helper, other := volatile.Call{Function: "randAlphaNum", Line: 1}, volatile.Call{Function: "randAlphaNum", Line: 2}
	ca, salt := volatile.Call{Function: "genCA"}, volatile.Call{Function: "htpasswd"}
	value := func(text string, calls ...volatile.Call) generatedValue { return generatedValue{calls, text} }
	password := value("q7Hs2LpX9wKd", helper)
	for name, test := range map[string]struct {
		a, b generatedValue
		want bool
	}{
		"two calls":             {password, value("Zr4nB8tVm3Yc", other), false},
		"one helper, run twice": {password, value("Zr4nB8tVm3Yc", helper), false},
		"a URL":                 {password, value("db://u:q7Hs2LpX9wKd@host", helper), true},
		"in base64":             {password, value("dXNlcjpxN0hzMkxwWDl3S2Q=", helper), true},
		"its digest":            {password, value(strings.Repeat("ab", 32), helper), true},
		"its salted hash":       {password, value("user:$2a$10$abcdefgh", helper, salt), true},
		"a certificate's key":   {value("certificate", ca), value("private", ca), true},
		"a webhook's caBundle":  {value("certificate", ca), value("", ca), true},
	} {
		if got := test.a.mustAgreeWith(test.b); got != test.want {
			t.Errorf("%s: got %v", name, got)
		}
	}
}
