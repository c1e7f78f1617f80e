package git

import (
	"slices"
	"testing"
)

func TestBlockedFiles(t *testing.T) {
	const allow = "https://git.example.com/shop/fleet/security/secret-scanning/unblock-secret/2Ab3"
	for refusal, want := range map[string][]BlockedFile{
		"remote:   —— Token ——   \nremote:    locations:\nremote:      - commit: 6822eff\nremote:        path: a/b.yaml:791   \nremote:      - commit: 6822eff\nremote:        path: é f/c.yaml:2\nremote:   " + allow: {
			{"a/b.yaml", "791", allow}, {"é f/c.yaml", "2", allow},
		},
		"remote: found the following secrets in commit: 123abc\nremote: -- a/b.yaml:2 | Token\nremote: -- c@1f/d.yaml:3 Token": {{"a/b.yaml", "2", ""}, {"c@1f/d.yaml", "3", ""}},
		"commit: 71f843b\npaths: /a/b.yaml(51,74-113) : SEC101/003":                                                            {{"a/b.yaml", "51", ""}},
		"remote: ------ \nremote: -- rendered is protected\nerror: failed to push some refs to 'https://git.example.com:8443'": nil,
	} {
		if got := BlockedFiles(oneLine(refusal)); !slices.Equal(got, want) {
			t.Errorf("%s\ngot %q, want %q", refusal, got, want)
		}
	}
}

func TestStateBranchesAreNoSource(t *testing.T) {
	b := branchesUnder("refs/heads/", Refs{"refs/heads/trunk": "1", "refs/heads/sluice-state/rendered": "2", "refs/heads/sluice-stately": "3"})
	if len(b.Tips) != 2 || b.Tips["sluice-state/rendered"] != "" {
		t.Errorf("got %v", b.Tips)
	}
}
