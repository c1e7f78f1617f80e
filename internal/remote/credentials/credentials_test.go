package credentials

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/sluice-run/sluice/internal/model/finding"
)

func secret(role, name, entries string) string {
	return fmt.Sprintf("---\nkind: Secret\nmetadata: {name: %s, labels: {%s: %s}}\nstringData: {%s}\n", name, typeLabel, role, entries)
}

func load(t *testing.T, text string) (*Set, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "secrets.yaml")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return Load(path)
}

func TestMatchingFollowsArgoCD(t *testing.T) {
	set, err := load(t, secret("repo-creds", "host", "url: 'https://git.example.com', password: p")+
		secret("repo-creds", "team", "url: 'https://git.example.com/team/', password: p")+
		secret("repo-creds", "ssh", "url: 'git@git.example.com:team', sshPrivateKey: k")+
		secret("repository", "scoped", "url: 'https://git.example.com/team/own', password: p, project: a")+
		secret("repository", "own", "url: 'https://git.example.com/team/own.git', password: p")+
		secret("repository", "only-scoped", "url: 'https://git.example.com/a', password: p, project: a")+
		secret("repository", "bare", "url: 'https://git.example.com/team/bare'")+
		secret("repository", "registry", "url: 'oci.example.com:5000/charts', name: inner, enableOCI: 'true', password: p")+
		secret("cluster", "other", "url: 'https://other.example.com', password: p"))
	if err != nil {
		t.Fatal(err)
	}
	for address, want := range map[string]string{
		"https://GIT.example.com/Team/own/":          "own",
		"https://gİt.example.com/team/own":           "",
		"https://me@git.example.com/team/own":        "own",
		"https://git.example.com/team/own-too":       "team",
		"https://git.example.com/team/bare.git":      "team",
		"https://git.example.com/a.git":              "only-scoped",
		"https://git.example.com/teams/a":            "host",
		"ssh://git@git.example.com/team/a.git":       "ssh",
		"git@git.example.com:team/a.git":             "ssh",
		"oci://oci.example.com:5000/charts":          "registry",
		"oci.example.com:5000/charts/deeper":         "registry",
		"oci://oci.example.com:5000/other":           "",
		"oci://oci.example.com/charts":               "",
		"http://git.example.com/team/own":            "",
		"https://git.example.com:8443/team/own":      "",
		"https://git.example.com.example.org/a":      "",
		"https://git.example.com@example.org/team/a": "",
		"https://other.example.com":                  "",
		"../folder":                                  "",
	} {
		got := ""
		if c := set.For(address); c != nil {
			got = c.secret
		}
		if got != want {
			t.Errorf("%s: got %q, want %q", address, got, want)
		}
	}
	if got := set.URLOf("inner"); got != "oci://oci.example.com:5000/charts" {
		t.Errorf("the alias resolves to %q", got)
	}
}

func TestLoadAcceptsCommonEncodingsAndFormats(t *testing.T) {
	plain := secret("repository", "a", "url: 'https://example.com/a', username: ci, password: hunter2")
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(plain)
	if err != nil {
		t.Fatal(err)
	}
	exported := `{"kind": "List", "items": [{"kind": "Secret", "metadata": {"labels": {"` + typeLabel + `": "repository"}},
		"data": {"url": "aHR0cHM6Ly9leGFtcGxlLmNvbS9h", "username": "Y2k=", "password": "aHVudGVyMgo="}}]}`
	for _, text := range []string{plain, "\ufeff" + strings.ReplaceAll(plain, "\n", "\r\n"), utf16, exported, "# none\n---\n" + plain + "---\n"} {
		set, err := load(t, text)
		if err != nil {
			t.Fatalf("%q: %v", text, err)
		}
		if got := set.For("https://example.com/a").authorization(); got != "Basic Y2k6aHVudGVyMg==" {
			t.Errorf("%q: got %q", text, got)
		}
	}
}

func TestLoadErrorsQuoteNoValues(t *testing.T) {
	good := secret("repository", "good", "url: 'https://example.com'")
	for text, want := range map[string]string{
		"# nothing": "0 the file has no Secret",
		good + secret("repository", "a", "password: hunter2"):                                `6 in the Secret "a", url is missing`,
		secret("repository", "a", "url: a, password: 20262026"):                              "stringData.password is a number",
		secret("repository", "a", "url: a, insecure: hunter2"):                               "insecure is neither",
		secret("repository", "a", "url: a, tlsClientCertKey: hunter2"):                       "are not a certificate and its key",
		secret("repository", "a", `url: a, bearerToken: "hunter2\nX: y"`):                    "more than one line",
		strings.Replace(secret("repository", "a", "url: hunter2!"), "stringData", "data", 1): "data.url is not base64",
		good + "sops: {}":                  "2 the Secret is encrypted",
		good + "---\npassword: hunter2: a": "6 not valid YAML",
	} {
		_, err := load(t, text)
		f, _ := errors.AsType[finding.Finding](err)
		if got := fmt.Sprint(f.Line, " ", f.Message); !strings.Contains(got, want) || strings.Contains(got, "hunter2") || strings.Contains(got, "2026") {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}

func TestErrorsNameTheSecretAndHideItsValues(t *testing.T) {
	set, err := load(t, secret("repository", "a", "url: 'https://example.com/a', password: hunter2")+
		secret("repository", "app", "url: 'https://example.com/app', githubAppPrivateKey: k"))
	if err != nil {
		t.Fatal(err)
	}
	c := set.For("https://example.com/a")
	got := fmt.Sprintf("%v; %#v; %v", c.Explain(errors.New("no to hunter2, "+c.authorization())), c, set.For("https://example.com/app").Explain(errors.New("no")))
	const want = `no to …, Basic … (with the Secret "a"); the Secret "a"; no (the Secret "app" has a GitHub App's key, which Sluice can't log in with)`
	if got != want {
		t.Errorf("got %s", got)
	}
}
