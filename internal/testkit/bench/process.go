//go:build linux

package main

import (
	"bytes"
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"
)

// measurement is the time and memory that one process and its children used.
type measurement struct {
	wall, cpu time.Duration
	// peak is the largest resident size of any one of them, in MiB.
	peak int64
	log  string
}

// check exits at the first failure, because timings from a failed run mean nothing.
func check(err error) {
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func (b *bench) run(dir, program string, args ...string) measurement {
	var stderr bytes.Buffer
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.Stderr, cmd.Env = dir, &stderr, b.env
	started := time.Now()
	if err := cmd.Run(); err != nil {
		check(fmt.Errorf("%s %s: %w\n%s", program, strings.Join(args, " "), err, &stderr))
	}
	state := cmd.ProcessState
	return measurement{time.Since(started), state.UserTime() + state.SystemTime(), state.SysUsage().(*syscall.Rusage).Maxrss >> 10, stderr.String()}
}

func median(times int, try func() measurement) measurement {
	var all []measurement
	for range times {
		all = append(all, try())
	}
	slices.SortFunc(all, func(a, b measurement) int { return cmp.Compare(a.wall, b.wall) })
	return all[len(all)/2]
}
