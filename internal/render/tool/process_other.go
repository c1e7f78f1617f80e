//go:build !unix

package tool

import (
	"os"
	"os/exec"
)

// This platform has no process groups, so only the program itself is killed, and not its children.

func startOwnGroup(*exec.Cmd) {}

func killGroup(*os.Process) {}

func reapGroup(*os.Process) {}

func blockForks(bool) (unblock func()) { return func() {} }

type orphanKiller struct{}

func newOrphanKiller(string) *orphanKiller { return nil }

func (*orphanKiller) watch(int) {}

func (*orphanKiller) stop() {}
