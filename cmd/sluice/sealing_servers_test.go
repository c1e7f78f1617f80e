//go:build servers

package main

import (
	"bytes"
	"encoding/json"
	"os/exec"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/sluice-run/sluice/internal/model/manifest"
)

func TestKubesealOpensSealedSecrets(t *testing.T) {
	runWithKubeseal(t, "sealing")
}

func runWithKubeseal(t *testing.T, folder string) {
	if _, err := exec.LookPath("kubeseal"); err != nil {
		t.Skip("kubeseal is not on PATH")
	}
	runSealingScripts(t, folder, func(ts *testscript.TestScript, sealed *manifest.Document, keyFiles []string) map[string][]byte {
		command := exec.CommandContext(t.Context(), "kubeseal", "--recovery-unseal")
		for _, file := range keyFiles {
			command.Args = append(command.Args, "--recovery-private-key", ts.MkAbs(file))
		}
		command.Stdin = bytes.NewReader(sealed.YAML)
		output, err := command.CombinedOutput()
		var secret struct{ Data map[string][]byte }
		if err != nil || json.Unmarshal(output, &secret) != nil {
			ts.Fatalf("kubeseal: %v: %s", err, output)
		}
		return secret.Data
	})
}
