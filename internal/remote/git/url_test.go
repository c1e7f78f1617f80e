package git

import "testing"

func TestSameRepository(t *testing.T) {
	for pair, want := range map[[2]string]bool{
		{"git@example.com:team/fleet.git", "https://ci:token@Example.com/team/fleet"}: true,
		{"ssh://git@example.com:22/team/fleet", "https://example.com/team/fleet/"}:    true,
		{"file:///srv/fleet.git", "/srv/fleet.git"}:                                   true,
		{"git@example.com:team/fleet.git", "git@example.com:team/rendered.git"}:       false,
		{"https://example.com/fleet", "https://example.org/fleet"}:                    false,
	} {
		if got := SameRepository(pair[0], pair[1]); got != want {
			t.Errorf("%q: got %t", pair, got)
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
