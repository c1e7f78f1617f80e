package main

import (
	"testing"

	"github.com/sluice-run/sluice/internal/testkit/clitest"
)

func skipIfShort(t *testing.T) {
	t.Helper()
	if testing.Short() {
		t.Skip("too slow for -short")
	}
}

type scratch struct{ clitest.Scratch }

func newScratch(t *testing.T) *scratch { return &scratch{clitest.New(t)} }
