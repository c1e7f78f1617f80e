//go:build unix

package git

import "syscall"

// detached gives a process a session of its own, out of reach of a signal to Sluice's process group.
func detached() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }
