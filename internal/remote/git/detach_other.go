//go:build !unix

package git

import "syscall"

func detached() *syscall.SysProcAttr { return nil }
