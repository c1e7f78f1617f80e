package seal

import (
	"crypto/rsa"
	"crypto/sha256"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/sluice-run/sluice/hcl"
	"github.com/sluice-run/sluice/internal/base/memo"
	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/source"
)

const ruleCertificate = "seal-certificate"

// Settings are the configuration's sealed_secrets blocks. They are safe for concurrent use, and nil Settings seal nothing.
type Settings struct {
	blocks []block
	tree   *source.Tree
	now    time.Time

	targets memo.Map[block, *Target]
}

type block struct {
	applications            *application.Filter
	certificate, regenerate string
	scope                   scope
}

// Target is how one Application's Secrets are sealed.
type Target struct {
	// Problem is set if the certificate can't be used.
	Problem error

	publicKey *rsa.PublicKey
	// fingerprint identifies publicKey.
	fingerprint string
	scope       scope
	regenerate  string
}

// Decode reads the blocks. The certificates are read from tree when they are needed, and must be valid at now.
func Decode(blocks []*hcl.Settings, tree *source.Tree, now time.Time) *Settings {
	if len(blocks) == 0 {
		return nil
	}
	settings := &Settings{tree: tree, now: now}
	for _, s := range blocks {
		// An empty list names nothing here, but in a Filter it would select everything.
		namesNothing := false
		globs := func(name string) []string {
			list := s.NameGlobs(name)
			namesNothing = namesNothing || s.Has(name) && len(list) == 0
			if slices.Contains(list, "") {
				s.Invalid(name, `"" is not a name or a glob.`)
			}
			return list
		}
		s.Require("certificate")
		b := block{
			applications: &application.Filter{Clusters: globs("clusters"), Names: globs("applications")}, certificate: s.Path("certificate", "."),
			scope: scope(s.OneOf("scope", string(strict), string(namespaceWide), string(clusterWide))), regenerate: hcl.Get(s, "regenerate", ""),
		}
		if s.Finish(); !namesNothing {
			settings.blocks = append(settings.blocks, b)
		}
	}
	return settings
}

// For returns the Target of the first block that selects an Application, or nil.
func (s *Settings) For(id application.ID) *Target {
	if s == nil {
		return nil
	}
	for _, b := range s.blocks {
		if b.applications.Has(id) {
			b.certificate = strings.ReplaceAll(b.certificate, "{cluster}", id.Cluster)
			target, _ := s.targets.Get(b, func() (*Target, error) { return s.load(b), nil })
			return target
		}
	}
	return nil
}

// Covers reports whether an Application's Secrets are sealed.
func (s *Settings) Covers(app *application.Application) bool { return s.For(app.ID()) != nil }

// Digest identifies all of the Target that affects what is published. It is empty for nil.
func (t *Target) Digest() string {
	if t == nil {
		return ""
	}
	return shortDigest(t.fingerprint, string(t.scope), t.regenerate)
}

func (s *Settings) load(b block) *Target {
	target := &Target{scope: b.scope, regenerate: b.regenerate}
	content, err := s.tree.Reader().ReadFile(b.certificate)
	if errors.Is(err, fs.ErrNotExist) {
		err = errors.New("there is no such file")
	} else if err == nil {
		target.publicKey, err = parseCertificate(content.Data, s.now)
	}
	if err != nil {
		f := finding.Errorf(ruleCertificate, "the Secrets can't be sealed with the cluster's certificate: %v", err).At(b.certificate, 0).
			Fix(`Run "kubeseal --fetch-cert" against the cluster, and commit its output as this file.`)
		f.Final = true
		target.Problem = f
		return target
	}
	target.fingerprint = shortDigest(string(x509.MarshalPKCS1PublicKey(target.publicKey)))
	return target
}

// parseCertificate returns the key of the first certificate in a PEM file, as kubeseal does.
func parseCertificate(file []byte, now time.Time) (*rsa.PublicKey, error) {
	text, _, _ := transform.Bytes(unicode.BOMOverride(transform.Nop), file) // It replaces what it can't decode.
	var first *pem.Block
	for block, rest := pem.Decode(text); block != nil; block, rest = pem.Decode(rest) {
		if strings.HasSuffix(block.Type, "PRIVATE KEY") {
			return nil, errors.New("the file holds a private key, with which anyone who reads the repository could unseal them")
		}
		if first == nil && block.Type == "CERTIFICATE" {
			first = block
		}
	}
	if first == nil {
		return nil, errors.New("the file holds no certificate in PEM format")
	}
	certificate, err := x509.ParseCertificate(first.Bytes)
	if err != nil {
		return nil, err
	}
	key, isRSA := certificate.PublicKey.(*rsa.PublicKey)
	switch {
	case !isRSA:
		return nil, fmt.Errorf("its key is %s, and Sealed Secrets uses RSA", certificate.PublicKeyAlgorithm)
	case now.After(certificate.NotAfter):
		return nil, fmt.Errorf("it expired on %s", certificate.NotAfter.UTC().Format(time.DateOnly))
	}
	return key, nil
}

func shortDigest(parts ...string) string {
	return fmt.Sprintf("%.8x", sha256.Sum256(fmt.Appendf(nil, "%q", parts)))
}
