//go:build linux

package main

import (
	"fmt"
	"os"
)

// inContainers times each fleet under both runtimes. Only elapsed time is reported, because the engine owns a container's CPU and memory.
func (b *bench) inContainers() {
	// Use the user's own settings and images for Podman or Docker.
	own := *b
	own.env = append(append(os.Environ(), b.env...), "HOME="+os.Getenv("HOME"), "GIT_CONFIG_GLOBAL="+os.DevNull)
	for _, size := range []struct {
		name  string
		chart func(*fleet, string)
	}{{"small", smallChart}, {"heavy", heavyChart}} {
		f := b.newFleet("container-"+size.name, b.clusters, size.chart)
		runWith := func(runtime string) measurement {
			return own.inFreshClone(f, fmt.Sprintf("%d rendered (", f.clusters*elements), b.sluice, "run", "--runtime", runtime)
		}
		// This run builds the image, which happens only once for each build of Sluice.
		runWith("container")
		local := median(b.times, func() measurement { return runWith("local") })
		inContainer := median(b.times, func() measurement { return runWith("container") })
		row(size.name+": cold, local", local, "")
		fmt.Printf("| %s: cold, container | %.2f | | | %s |\n", size.name, inContainer.wall.Seconds(), ratio(inContainer.wall, local.wall, "the time"))
	}
}
