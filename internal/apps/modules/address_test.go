package modules

import (
	"strings"
	"testing"
)

func TestAddresses(t *testing.T) {
	for text, want := range map[string]Address{
		"cilium":                    {Catalog: "cilium"},
		"./modules/web/":            {Path: "modules/web"},
		"https://example.com/m.git": {URL: "https://example.com/m.git", Revision: "HEAD", Path: "."},
		"git::https://example.com/m.git//a/b?ref=v1": {URL: "https://example.com/m.git", Revision: "v1", Path: "a/b"},
		"git@example.com:m.git//web.hcl?ref=a/b":     {URL: "git@example.com:m.git", Revision: "a/b", Path: "web.hcl"},
		"file:///srv/m//web":                         {URL: "file:///srv/m", Revision: "HEAD", Path: "web"},
	} {
		got, err := Parse(text)
		if again, _ := Parse(got.String()); err != nil || got != want || again != want {
			t.Errorf("%s: got %#v, %v, and then %#v", text, got, err, again)
		}
	}
}

func TestInvalidAddresses(t *testing.T) {
	for text, want := range map[string]string{
		"modules/web":                       "start the source with ./",
		"./../web":                          "not a path inside",
		"https://example.com/m.git//../web": "not a path inside",
		"https://example.com/m.git?tag=v1":  "only ?ref=",
		"https://example.com/m.git?ref=":    "only ?ref=",
		"--upload-pack=x:y":                 "dash",
	} {
		if _, err := Parse(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", text, err, want)
		}
	}
}

func TestAnAddressIsShownWithoutItsPassword(t *testing.T) {
	a, err := Parse("https://ci:hunter2@example.com/m.git//web")
	if err != nil || !strings.Contains(a.URL, "hunter2") || strings.Contains(a.String(), "hunter2") {
		t.Errorf("got %s of %s, %v", a, a.URL, err)
	}
}
