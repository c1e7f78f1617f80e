package argoapp

import "testing"

func TestIsSetAside(t *testing.T) {
	for _, test := range []struct {
		file  string
		paths []string
		want  bool
	}{
		{"root.yaml", nil, false},
		{"clusters/test/root.yaml", nil, false},
		{"clusters/example.com/root.yaml", nil, false},
		{"apps/docs.yaml", nil, false},
		{"apps/gold.yaml", nil, false},
		{"docs/guide/root.yaml", nil, true},
		{"apps/_Archived/shop.yaml", nil, true},
		{"root.example.yaml", nil, true},
		{"examples/root.yaml", []string{"."}, true},
		{"examples/root.yaml", []string{"examples"}, false},
		{"examples/root.yaml", []string{".", "examples/root.yaml"}, false},
		{"gitops/archive/root.yaml", []string{"gitops"}, true},
	} {
		if got := IsSetAside(test.file, test.paths); got != test.want {
			t.Errorf("%s with the paths %q: got %t, want %t", test.file, test.paths, got, test.want)
		}
	}
}
