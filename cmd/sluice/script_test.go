package main

import (
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/sluice-run/sluice/internal/remote/githost/githosttest"
	"github.com/sluice-run/sluice/internal/scaffold/demo"
	"github.com/sluice-run/sluice/internal/testkit/clitest"
)

var update = flag.Bool("update", false, "rewrite the files that scripts compare output with")

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"sluice": main})
}

// TestScripts runs the end-to-end scripts. Besides testscript's own commands, a script can use:
//
//	fleet DIR          make the example fleet's repository in DIR
//	commit [MESSAGE]   commit everything in the current folder, making a repository if there is none
//	githost HOST       start a mock of a git host's API; see gitHostCommand
//	replace FILE A B   replace the first A in FILE with B
//	status N PROG ...  run a program, which must exit with status N
//
// Under -short, only a few quick scripts run.
func TestScripts(t *testing.T) {
	params := scriptParams(t)
	if testing.Short() {
		for _, name := range []string{"cascade_kinds", "commands_demo", "commands_init_ci", "language_mistakes", "plugin_discover", "policy_test"} {
			params.Files = append(params.Files, filepath.Join(params.Dir, name+".txtar"))
		}
		params.Dir = ""
	}
	testscript.Run(t, params)
}

func scriptParams(t *testing.T) testscript.Params {
	return testscript.Params{
		Dir:           filepath.Join("..", "..", "testdata", "scripts"),
		UpdateScripts: *update,
		Setup: func(env *testscript.Env) error {
			home := filepath.Join(env.WorkDir, ".tmp", "home")
			// The cache folder is off, unless a script turns it on.
			env.Vars = append(append(env.Vars, clitest.IsolatedEnv(home)...), "SLUICE_CACHE_MAX_MB=0")
			env.Values[gitHostKey{}] = new(*githosttest.Server)
			return os.MkdirAll(home, 0o700)
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"fleet": func(ts *testscript.TestScript, _ bool, args []string) {
				ts.Check(demo.Make(t.Context(), ts.MkAbs(args[0])))
			},
			"commit":  commitAll,
			"githost": gitHostCommand,
			"replace": replaceText,
			"status":  expectStatus,
		},
	}
}

func commitAll(ts *testscript.TestScript, _ bool, args []string) {
	if _, err := os.Stat(ts.MkAbs(".git")); err != nil {
		ts.Check(ts.Exec("git", "init", "--quiet", "--initial-branch=main"))
	}
	ts.Check(ts.Exec("git", "add", "--all"))
	ts.Check(ts.Exec("git", "commit", "--quiet", "--allow-empty", "--message", strings.Join(append(args, "(test)"), " ")))
}

func replaceText(ts *testscript.TestScript, _ bool, args []string) {
	before, after, found := strings.Cut(ts.ReadFile(args[0]), args[1])
	if !found {
		ts.Fatalf("%s doesn't contain %q", args[0], args[1])
	}
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), []byte(before+args[2]+after), 0o644))
}

func expectStatus(ts *testscript.TestScript, _ bool, args []string) {
	got := "exit status 0"
	if err := ts.Exec(args[1], args[2:]...); err != nil {
		got = err.Error()
	}
	if got != "exit status "+args[0] {
		ts.Fatalf("%s, want %s", got, args[0])
	}
}
