package main

import (
	"strings"
	"testing"

	"github.com/sluice-run/sluice/internal/runtimes/dagger/daggertest"
	"github.com/sluice-run/sluice/internal/scaffold/demo"
)

func TestFakeDaggerEnginePublishesTheSameTreeAsLocal(t *testing.T) {
	skipIfShort(t)
	engine, s := daggertest.Start(t), newScratch(t)
	for name, value := range engine.Env {
		s.Env = append(s.Env, name+"="+value)
	}
	s.Check(demo.Make(t.Context(), s.Path("fleet")))
	tree := func(runtime string) string {
		s.Exec("sluice", "-C", "fleet", "run", "--no-cache", "--runtime", runtime)
		id := s.Exec("git", "-C", "fleet", "rev-parse", "rendered^{tree}")
		s.Exec("git", "-C", "fleet", "branch", "-D", "rendered")
		return strings.TrimSpace(id)
	}
	if got, want := tree("dagger"), tree("local"); got != want {
		t.Errorf("the tree is %s, want %s", got, want)
	}
	started, _ := engine.Execs()
	if t.Logf("%d commands", started); started == 0 || engine.Kept("Deployment") {
		t.Errorf("a manifest was kept in the clear: %v", engine.Kept("Deployment"))
	}
}
