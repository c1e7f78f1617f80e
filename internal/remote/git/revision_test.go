package git

import "testing"

func TestTagPrefix(t *testing.T) {
	refs := Refs{"refs/heads/main": "a", "refs/heads/3.x": "b"}
	for _, tag := range []string{"1.0.7", "web/1.0.0", "web/v1.0.1", "web/1.1.0-rc.1", "web/db/1.9.0", "api-2.0.0"} {
		refs["refs/tags/"+tag] = tag
	}
	for _, test := range []struct{ prefix, revision, want string }{
		{"", "1.x", "refs/tags/1.0.7"},
		{"web/", "1.x", "refs/tags/web/v1.0.1"},
		{"web/", ">=1.0.0-0 <2.0.0-0", "refs/tags/web/1.1.0-rc.1"},
		{"api-", "*", "refs/tags/api-2.0.0"},
		{"web/", "1.0.0", "refs/tags/web/1.0.0"},
		{"web/", "1.0.7", ""},
		{"none/", "1.x", ""},
		{"web/", "main", "refs/heads/main"},
		{"web/", "3.x", "refs/heads/3.x"},
	} {
		if got, _ := refs.Pick(WithTagPrefix(test.prefix, test.revision)); got != test.want {
			t.Errorf("%+v: got %q", test, got)
		}
	}
}
