//go:build unix

package worker

import (
	"syscall"
	"time"
)

// cpuTime returns the CPU time that this process has used, not counting its children.
func cpuTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // It can't fail with these arguments.
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
