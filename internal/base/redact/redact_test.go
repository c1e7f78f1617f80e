package redact

import "testing"

func TestURLs(t *testing.T) {
	for text, want := range map[string]string{
		"https://ci:p@ss@example.com/a.git":         "https://example.com/a.git",
		"cannot reach 'https://token@example.com/'": "cannot reach 'https://example.com/'",
		"ssh://git:secret@example.com/a.git":        "ssh://git@example.com/a.git",
		"ssh://git@example.com:22/a.git":            "ssh://git@example.com:22/a.git",
		"git@example.com:a/b.git":                   "git@example.com:a/b.git",
		`Get "https://example.com/a.tgz?sig=s": no`: `Get "https://example.com/a.tgz": no`,
		"oci://example.com/chart@sha256:1":          "oci://example.com/chart@sha256:1",
	} {
		if got := URLs(text); got != want {
			t.Errorf("URLs(%q) = %q, want %q", text, got, want)
		}
	}
}

func TestRepositoryURL(t *testing.T) {
	const rest = "git.example.com/Shop4EveryoneOnEarth2030/_git/gitops"
	for user, isKept := range map[string]bool{
		"shop": true, "k8s-bot": true, "argocd-service-account": true, "first.last%40example.com": true, "Shop4EveryoneOnEarth2030": true,
		"shop:hunter2": false, "shop:": false, "abc:x-oauth-basic": false, "ghs_abc": false, "glpat-abcdefghij-klmnopqrst": false, "mytoken": false,
		"0123456789abcdef0123456789abcdef01234567": false, "abcdefghijklmnopqrstuvwxyz": false, "xK3-fPq9Zr_a7TbWm2Lc": false,
	} {
		want := "https://" + rest
		if isKept {
			want = "https://" + user + "@" + rest
		}
		if got := RepositoryURL("https://" + user + "@" + rest + "?token=a"); got != want {
			t.Errorf("%s: got %s", user, got)
		}
	}
}
