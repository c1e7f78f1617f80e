package kustomizetree

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestSeedDecidesTree(t *testing.T) {
	for seed := range uint64(30) {
		tree := New(rand.New(rand.NewPCG(seed, 0)), "dir")
		if diff := cmp.Diff(tree, New(rand.New(rand.NewPCG(seed, 0)), "dir")); diff != "" {
			t.Fatalf("seed %d: %s", seed, diff)
		}
		for name := range tree.Files {
			if !strings.HasPrefix(name, "dir/") {
				t.Errorf("seed %d: %s is outside the tree's folder", seed, name)
			}
		}
	}
}
