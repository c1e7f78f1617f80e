//go:build unix

package worker

import (
	"syscall"
	"time"
)

// cpuTime is what this process has used, without its children.
func cpuTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // It fails only on other arguments.
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
