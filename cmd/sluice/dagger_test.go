package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/sluice-run/sluice/internal/runtimes"
	"github.com/sluice-run/sluice/internal/runtimes/dagger/daggertest"
	"github.com/sluice-run/sluice/internal/scaffold/demo"
)

func TestFakeDaggerEnginePublishesTheSameTreeAsLocal(t *testing.T) {
	skipIfShort(t)
	engine, s := daggertest.Start(t), newScratch(t)
	for name, value := range engine.Env {
		s.Env = append(s.Env, name+"="+value)
	}
	program, err := exec.LookPath("sluice")
	s.Check(err)
	// With cgo, as under the race detector, the test's binary can't run in an empty container.
	if runtimes.CheckStatic(program) != nil {
		engine.Sluice, s.Env = program, append(s.Env, "SLUICE_IMAGE="+daggertest.SluiceImage)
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

// Only an engine can generate the module's bindings, so the module is built with a stand-in for them.
func TestDaggerModuleRunsSluice(t *testing.T) {
	skipIfShort(t)
	s := newScratch(t)
	s.Check(os.CopyFS(s.Dir, os.DirFS("../../internal/runtimes/dagger/daggertest/testdata/module")))
	module, err := os.ReadFile("../../.dagger/main.go")
	s.Check(err)
	s.Write("main.go", string(module))
	s.Write("go.mod", "module dagger/sluice\n\ngo 1.26\n")
	s.Env = os.Environ()
	s.Exec("go", "build", "-buildvcs=false", "-o", "call", ".")

	params := scriptParams(t)
	params.Dir = filepath.Join("..", "..", "testdata", "dagger")
	setup := params.Setup
	params.Setup = func(env *testscript.Env) error {
		env.Setenv("CALL", s.Path("call"))
		return setup(env)
	}
	testscript.Run(t, params)
}
