//go:build servers

package main

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/sluice-run/sluice/internal/runtimes/kubernetes/kubetest"
	"github.com/sluice-run/sluice/internal/testkit/clitest"
)

func TestSchemasPull(t *testing.T) {
	server := kubetest.Start(t)
	testscript.Run(t, testscript.Params{
		Files: []string{filepath.Join("..", "..", "testdata", "servers", "schemas_pull.txtar")},
		Setup: func(env *testscript.Env) error {
			home := filepath.Join(env.WorkDir, ".tmp", "home")
			env.Vars = append(append(env.Vars, clitest.IsolatedEnv(home)...), "KUBECONFIG="+server.Kubeconfig, "TOKEN="+server.Config.BearerToken)
			return os.MkdirAll(home, 0o700)
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"commit": commitAll, "replace": replaceText, "status": expectStatus},
	})
}
