package git

import "testing"

func TestSameRepository(t *testing.T) {
	for pair, want := range map[[2]string]bool{
		{"git@example.com:team/fleet.git", "https://ci:token@Example.com/team/fleet"}:                                      true,
		{"ssh://git@example.com:22/team/fleet", "https://example.com/team/fleet/"}:                                         true,
		{"ssh://git@example.com:22/team/fleet", "git+ssh://example.com//team/fleet/.git"}:                                  true,
		{"example.com:/team/fleet", "https://example.com.:443/team/fl%65et.git/"}:                                          true,
		{"git@[::1]:team/fleet", "ssh://git@[::1]:22/team/fleet"}:                                                          true,
		{"ssh://git@ssh.github.com:443/team/fleet", "org-1@github.com:team/fleet"}:                                         true,
		{"git@ssh.dev.azure.com:v3/shop/a%20b/fleet", "https://shop@dev.azure.com/shop/a%20b/_git/fleet"}:                  true,
		{"shop@vs-ssh.visualstudio.com:v3/shop/fleet/fleet", "https://shop.visualstudio.com/DefaultCollection/_git/fleet"}: true,
		{"ssh://git@example.com:7999/team/fleet.git", "https://example.com/scm/team/fleet.git"}:                            true,
		{"https://dev.azure.com/shop/a/_git/fleet", "https://dev.azure.com/shop/b/_git/fleet"}:                             false,
		{"https://example.com:8443/fleet", "https://example.com:9443/fleet"}:                                               false,
		{"ann@example.com:fleet", "bob@example.com:fleet"}:                                                                 false,
		{"srv/fleet", "/srv/fleet"}:                                             false,
		{"file:///srv/fleet.git", "/srv/fleet.git"}:                             true,
		{"git@example.com:team/fleet.git", "git@example.com:team/rendered.git"}: false,
		{"https://example.com/fleet", "https://example.org/fleet"}:              false,
	} {
		if got := SameRepository(pair[0], pair[1]) && SameServer(pair[0], pair[1]); got != want {
			t.Errorf("%q: got %t", pair, got)
		}
	}
}

func TestUsualSpelling(t *testing.T) {
	const origin, https = "git@example.com:team/fleet.git", "https://shop@example.com/team/fleet"
	for text, want := range map[string]string{
		"    repoURL: " + https + "\r\n":                                                          https,
		`{"repoURL": "` + https + `", "path": "a"}`:                                               https,
		"- repoURL: " + origin + "\n- {repoURL: '" + https + "'}\nrepoURL: " + https + " # why\n": https,
		"repoURL: https://ci:hunter2@example.com/team/fleet\n":                                    "https://example.com/team/fleet",
		"# repoURL: " + https + "\nrepoURL: https://example.com/team/other\n":                     origin,
	} {
		if got := usualSpelling(text, origin); got != want {
			t.Errorf("%q: got %s, want %s", text, got, want)
		}
	}
}

func TestSubmoduleURLs(t *testing.T) {
	for written, want := range map[string]string{
		"../lib.git":                  "git@git.example.invalid:team/lib.git",
		"../../other/lib.git":         "git@git.example.invalid:other/lib.git",
		"./lib":                       "git@git.example.invalid:team/app.git/lib",
		"https://example.invalid/lib": "https://example.invalid/lib",
	} {
		text := "[submodule \"a.b\"]\r\n\tpath = \"third party\" # why\r\n\turl = " + written + "\r\n"
		if urls, err := SubmoduleURLs(t.Context(), []byte(text), "git@git.example.invalid:team/app.git"); err != nil || urls["third party"] != want {
			t.Errorf("%s: got %v and %v, want %s", written, urls, err, want)
		}
	}
}

func TestRelativeURLStaysOnItsServer(t *testing.T) {
	const server = "https://ci:token@git.example.invalid:8443/"
	for written, want := range map[string]string{"../lib.git": "team/lib.git", "../../../x@other.invalid/lib": "x@other.invalid/lib"} {
		if got := relativeTo(server+"team/app.git", written); got != server+want {
			t.Errorf("%s: got %s, want %s", written, got, server+want)
		}
	}
}
