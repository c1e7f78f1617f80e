package leaks

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/sluice-run/sluice/internal/testkit/clitest"
)

var (
	firstSeed = flag.Uint64("seed", 1, "the first seed")
	seeds     = flag.Uint64("seeds", 1, "how many seeds to try")
	program   = flag.String("sluice", "", "the absolute path of a build to test, instead of this source")
)

func TestMain(m *testing.M) {
	if filepath.Base(os.Args[0]) != "sops" {
		os.Exit(m.Run())
	}
	if err := standInSOPS(os.Args[1:], os.Stdin, os.Stdout); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(128)
	}
}

// TestNothingLeaks keeps its repositories and outputs if it is run with -artifacts.
func TestNothingLeaks(t *testing.T) {
	if testing.Short() {
		t.Skip("too slow for -short")
	}
	bin := t.TempDir()
	self, err := os.Executable()
	check(t, err)
	check(t, os.Symlink(self, filepath.Join(bin, "sops")))
	tools := programs{sluice: build(t), sops: filepath.Join(bin, "sops"), ageKey: "Vq3xT8mZr5Kc2NwB7hYd"}
	for seed := *firstSeed; seed < *firstSeed+*seeds; seed++ {
		t.Run(fmt.Sprintf("seed=%d/stock", seed), func(t *testing.T) {
			t.Parallel()
			newTrial(t, tools, seed, stockPlants()).runEverything()
		})
		t.Run(fmt.Sprintf("seed=%d/tools", seed), func(t *testing.T) {
			t.Parallel()
			newTrial(t, tools, seed, toolPlants()).runEverything()
		})
		for _, p := range fatalPlants() {
			t.Run(fmt.Sprintf("seed=%d/%s", seed, p.name), func(t *testing.T) {
				t.Parallel()
				newTrial(t, tools, seed, []plant{p}).runUntilItStops()
			})
		}
	}
}

type programs struct {
	sluice, sops         string
	ageKey, ageRecipient string
}

func build(t *testing.T) string {
	if *program != "" {
		return *program
	}
	clitest.DependOnSource(t)
	sluice := filepath.Join(t.TempDir(), "sluice")
	check(t, clitest.Build(sluice))
	return sluice
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
