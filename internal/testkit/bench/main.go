//go:build linux

// Bench generates fleets, and times Sluice, Helm and helmfile on them. Run it from the repository root.
package main

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"time"
)

type bench struct {
	dir                     string
	env                     []string
	sluice, helmfileProgram string
	clusters, sample, times int
}

func main() {
	b := &bench{env: append(os.Environ(), "CGO_ENABLED=0")}
	cases := flag.String("cases", "small,heavy,scale", "the cases to run: any of small, heavy, scale and container")
	flag.StringVar(&b.dir, "dir", "", "work in this new folder, and keep it")
	flag.IntVar(&b.clusters, "clusters", 100, "the number of clusters in each fleet")
	flag.IntVar(&b.sample, "sample", 100, "time Helm and helmfile on this many clusters, and scale that up")
	flag.IntVar(&b.times, "times", 3, "take the median of this many runs of Sluice")
	flag.StringVar(&b.helmfileProgram, "helmfile", "", "the helmfile program, to time it too")
	flag.Parse()

	if b.dir == "" {
		var err error
		b.dir, err = os.MkdirTemp("", "sluice-bench-")
		check(err)
		defer func() { _ = os.RemoveAll(b.dir) }()
	}
	b.sluice = filepath.Join(b.dir, "sluice")
	b.run(".", "go", "build", "-o", b.sluice, "./cmd/sluice")
	b.env = []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + filepath.Join(b.dir, "home"), "SLUICE_CACHE_DIR=" + b.cache(),
		"GIT_AUTHOR_NAME=Bench", "GIT_AUTHOR_EMAIL=bench@example.invalid", "GIT_COMMITTER_NAME=Bench", "GIT_COMMITTER_EMAIL=bench@example.invalid",
	}

	fmt.Printf("%d cores, %d clusters of %d elements\n\n| Case | Seconds | CPU seconds | MiB | Ratio |\n|---|---|---|---|---|\n", runtime.NumCPU(), b.clusters, elements)
	for name := range strings.SplitSeq(*cases, ",") {
		switch name {
		case "small":
			b.compare(name, smallChart)
		case "heavy":
			b.compare(name, heavyChart)
		case "scale":
			b.scale()
		case "container":
			b.inContainers()
		default:
			check(fmt.Errorf("there is no case %q", name))
		}
	}
}

func (b *bench) cache() string { return filepath.Join(b.dir, "cache") }

func row(name string, m measurement, ratio string) {
	fmt.Printf("| %s | %.2f | %.2f | %d | %s |\n", name, m.wall.Seconds(), m.cpu.Seconds(), m.peak, ratio)
}

func ratio(a, b time.Duration, words string) string {
	return fmt.Sprintf("%.1f× %s", a.Seconds()/b.Seconds(), words)
}

func (b *bench) newFleet(name string, clusters int, chart func(*fleet, string)) *fleet {
	f := generate(filepath.Join(b.dir, name), clusters, chart)
	b.run(f.dir, "git", "init", "--quiet", "--initial-branch=main")
	b.run(f.dir, "git", "add", "--all")
	b.run(f.dir, "git", "commit", "--quiet", "--message", "Start")
	b.run(b.dir, "git", "clone", "--quiet", "--bare", f.dir, f.origin())
	return f
}

func (f *fleet) origin() string { return f.dir + ".git" }
func (f *fleet) clone() string  { return f.dir + "-clone" }

// inFreshClone times a command in a new clone, with no cache folder. The command's summary must contain want.
func (b *bench) inFreshClone(f *fleet, want string, command ...string) measurement {
	check(os.RemoveAll(f.clone()))
	check(os.RemoveAll(b.cache()))
	b.run(b.dir, "git", "clone", "--quiet", f.origin(), f.clone())
	m := b.run(f.clone(), command[0], command[1:]...)
	if !strings.Contains(m.log, "OK: "+want) {
		check(fmt.Errorf("want %s, got:\n%s", want, m.log))
	}
	return m
}

func (b *bench) cold(f *fleet, prefix ...string) measurement {
	return median(b.times, func() measurement {
		return b.inFreshClone(f, fmt.Sprintf("%d rendered (", f.clusters*elements), append(prefix, b.sluice, "run")...)
	})
}

func (b *bench) compare(name string, chart func(*fleet, string)) {
	f := b.newFleet(name, b.clusters, chart)
	others := b.prepareOtherTools(f)
	baseline := others.baseline()
	fmt.Printf("| %s: `helm template` | %.1f | | | |\n", name, baseline.Seconds())
	if b.helmfileProgram != "" {
		took := others.helmfile()
		fmt.Printf("| %s: helmfile | %.1f | | | %s |\n", name, took.Seconds(), ratio(baseline, took, "the baseline"))
	}
	report := func(what string, m measurement) { row(name+": "+what, m, ratio(baseline, m.wall, "the baseline")) }
	cold := b.cold(f)
	report("cold", cold)
	oneCore := b.cold(f, "taskset", "--cpu-list", "0")
	row(name+": cold, on one core", oneCore, ratio(oneCore.wall, cold.wall, "the time on all"))

	b.run(f.clone(), b.sluice, "run", "--push")
	all := b.clusters * elements
	report("nothing changed", median(2*b.times+1, func() measurement {
		return b.inFreshClone(f, fmt.Sprintf("0 rendered, %d reused", all), b.sluice, "run")
	}))
	f.write("values/clusters/"+cluster(0)+".yaml", clusterLayer(0, 9))
	b.run(f.dir, "git", "commit", "--quiet", "--all", "--message", "Edit")
	b.run(f.dir, "git", "push", "--quiet", f.origin(), "main")
	report("one cluster changed", median(2*b.times+1, func() measurement {
		return b.inFreshClone(f, fmt.Sprintf("%d rendered, %d reused", elements, all-elements), b.sluice, "run")
	}))

	const tries = 21
	one := median(tries, func() measurement { return others.template(1, 0) })
	ours := median(tries, func() measurement {
		check(os.RemoveAll(b.cache()))
		return b.run(f.clone(), b.sluice, "render", "--app", element(0)+"-"+cluster(1))
	})
	fmt.Printf("| %s: one `helm template` | %.3f | | | |\n| %[1]s: `render --app` | %.3[3]f | | | %s |\n", name, one.wall.Seconds(), ours.wall.Seconds(), ratio(ours.wall, one.wall, "its time"))
}

func (b *bench) scale() {
	small, large := b.cold(b.newFleet("scale-1", b.clusters, smallChart)), b.cold(b.newFleet("scale-10", 10*b.clusters, smallChart))
	row(fmt.Sprintf("scale: %d Applications, cold", b.clusters*elements), small, "")
	row(fmt.Sprintf("scale: %d Applications, cold", 10*b.clusters*elements), large, ratio(large.wall, small.wall, "the time"))
}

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
