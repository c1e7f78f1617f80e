package plan

import "testing"

func TestIsBeside(t *testing.T) {
	for _, test := range []struct {
		root, file string
		want       bool
	}{
		{"bootstrap/root.yaml", "bootstrap/second.yaml", true},
		{"clusters/east/root.yaml", "clusters/west/root.yaml", true},
		{"clusters/east/root.yaml", "clusters/west/other.yaml", false},
		{"clusters/east/root.yaml", "clusters/_template/root.yaml", false},
		{"bootstrap/root.yaml", "tutorial/root.yaml", false},
		{"infra/bootstrap/root.yaml", "infra/hack/root.yaml", false},
	} {
		if got := isBeside(test.root, test.file); got != test.want {
			t.Errorf("isBeside(%s, %s) = %t", test.root, test.file, got)
		}
	}
}
