//go:build linux

package main

import (
	"fmt"
	"os"
)

// inContainers times each fleet under both runtimes. A container's CPU time and memory are its engine's, so only the clock counts.
func (b *bench) inContainers() {
	// The engine's settings and images are the user's own.
	own := *b
	own.env = append(append(os.Environ(), b.env...), "HOME="+os.Getenv("HOME"), "GIT_CONFIG_GLOBAL="+os.DevNull)
	for _, size := range []struct {
		name  string
		chart func(*fleet, string)
	}{{"small", smallChart}, {"heavy", heavyChart}} {
		f := b.newFleet("container-"+size.name, b.clusters, size.chart)
		under := func(runtime string) measure {
			return own.inFreshClone(f, fmt.Sprintf("%d rendered (", f.clusters*elements), b.sluice, "run", "--runtime", runtime)
		}
		// This makes the image, which is done once for a build of Sluice.
		under("container")
		local := median(b.times, func() measure { return under("local") })
		contained := median(b.times, func() measure { return under("container") })
		row(size.name+": cold, local", local, "")
		fmt.Printf("| %s: cold, container | %.2f | | | %s |\n", size.name, contained.wall.Seconds(), ratio(contained.wall, local.wall, "the time"))
	}
}
