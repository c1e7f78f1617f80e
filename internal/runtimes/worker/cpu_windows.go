package worker

import (
	"time"

	"golang.org/x/sys/windows"
)

// cpuTime is what this process has used, without its children.
func cpuTime() time.Duration {
	var created, exited, kernel, user windows.Filetime
	_ = windows.GetProcessTimes(windows.CurrentProcess(), &created, &exited, &kernel, &user) // It fails only on other arguments.
	const tick = 100 * time.Nanosecond
	return time.Duration(int64(kernel.HighDateTime+user.HighDateTime)<<32+int64(kernel.LowDateTime)+int64(user.LowDateTime)) * tick
}
