//go:build servers

package main

import (
	"os/exec"
	"testing"
)

func TestSOPSFeedsRenders(t *testing.T) {
	for _, program := range []string{"sops", "age-keygen"} {
		if _, err := exec.LookPath(program); err != nil {
			t.Skip(program + " is not on PATH")
		}
	}
	runWithKubeseal(t, "sops")
}
