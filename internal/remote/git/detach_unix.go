//go:build unix

package git

import "syscall"

// detached starts a process in its own session, so that a signal to Sluice's process group doesn't reach it.
func detached() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }
