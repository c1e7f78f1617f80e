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

// measure is what one process took, with its children.
type measure struct {
	wall, cpu time.Duration
	// peak is the largest resident size of any one of them, in MiB.
	peak int64
	log  string
}

// check ends the benchmark at the first failure: a figure from a run that failed means nothing.
func (b *bench) check(err error) {
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func (b *bench) run(dir, program string, args ...string) measure {
	var stderr bytes.Buffer
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.Stderr, cmd.Env = dir, &stderr, b.env
	started := time.Now()
	if err := cmd.Run(); err != nil {
		b.check(fmt.Errorf("%s %s: %w\n%s", program, strings.Join(args, " "), err, &stderr))
	}
	state := cmd.ProcessState
	return measure{time.Since(started), state.UserTime() + state.SystemTime(), state.SysUsage().(*syscall.Rusage).Maxrss >> 10, stderr.String()}
}

func median(times int, try func() measure) measure {
	var all []measure
	for range times {
		all = append(all, try())
	}
	slices.SortFunc(all, func(a, b measure) int { return cmp.Compare(a.wall, b.wall) })
	return all[len(all)/2]
}
