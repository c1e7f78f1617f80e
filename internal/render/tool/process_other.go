//go:build !unix

package tool

import (
	"os"
	"os/exec"
)

// Without process groups, only the program itself is ended.

func ownGroup(*exec.Cmd) {}

func killGroup(*os.Process) {}

func reapGroup(*os.Process) {}

func holdForks(bool) (release func()) { return func() {} }

type warden struct{}

func newWarden(string) *warden { return nil }

func (*warden) watch(int) {}

func (*warden) dismiss() {}
