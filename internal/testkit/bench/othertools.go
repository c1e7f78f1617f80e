//go:build linux

package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
)

// otherTools runs Helm and helmfile on a copy of a fleet. Chart dependencies are built beforehand, and that isn't timed.
type otherTools struct {
	*bench
	fleet *fleet
	dir   string
	helm  string
}

func (b *bench) prepareOtherTools(f *fleet) *otherTools {
	helm, err := exec.Command("go", "-C", "internal/testtools", "tool", "-n", "helm").Output()
	check(err)
	o := &otherTools{b, f, f.dir + "-peers", strings.TrimSpace(string(helm))}
	check(os.CopyFS(o.dir, os.DirFS(f.dir)))
	for i := range elements {
		b.run(o.dir, o.helm, "dependency", "build", "--skip-refresh", "stack/"+element(i))
	}
	const injected = "selectedName: %s\nselector: {matchExpressions: {name: {key: name, operator: In, values: [%[1]s]}}}\n"
	for i := range f.clusters {
		check(os.WriteFile(filepath.Join(o.dir, cluster(i)+".yaml"), fmt.Appendf(nil, injected, cluster(i)), 0o644))
	}
	return o
}

func layersOf(c, e int) []string {
	return []string{
		"stack/" + element(e) + "/values.yaml", "values.yaml", "values/" + environment(c), "values/" + site(c),
		"values/clusters/" + cluster(c) + ".yaml", cluster(c) + ".yaml",
	}
}

func (o *otherTools) template(c, e int) measurement {
	args := []string{"template", element(e) + "-" + cluster(c), "stack/" + element(e), "--namespace", element(e), "--include-crds", "--skip-tests", "--kube-version", "1.34.0"}
	return o.run(o.dir, o.helm, append(args, "--values", strings.Join(layersOf(c, e), ","))...)
}

// sampled returns how many clusters the other tools render, and a function that scales their time up to the whole fleet.
func (o *otherTools) sampled() (clusters int, scale func(time.Duration) time.Duration) {
	clusters = min(o.sample, o.fleet.clusters)
	return clusters, func(d time.Duration) time.Duration {
		return d * time.Duration(o.fleet.clusters) / time.Duration(clusters)
	}
}

// baseline times one `helm template` for each Application, on all cores, and discards the output.
func (o *otherTools) baseline() time.Duration {
	clusters, scale := o.sampled()
	var group errgroup.Group
	group.SetLimit(runtime.NumCPU())
	started := time.Now()
	for i := range clusters * elements {
		group.Go(func() error {
			o.template(i/elements, i%elements)
			return nil
		})
	}
	check(group.Wait())
	return scale(time.Since(started))
}

func (o *otherTools) helmfile() time.Duration {
	clusters, scale := o.sampled()
	var releases strings.Builder
	for i := range clusters * elements {
		c, e := i/elements, i%elements
		fmt.Fprintf(&releases, "  - {name: %s-%s, namespace: %[1]s, chart: ./stack/%[1]s, values: [%[3]s]}\n", element(e), cluster(c), strings.Join(layersOf(c, e), ", "))
	}
	check(os.WriteFile(filepath.Join(o.dir, "helmfile.yaml"), []byte("releases:\n"+releases.String()), 0o644))
	return scale(o.run(o.dir, o.helmfileProgram, "--helm-binary", o.helm, "--quiet", "template", "--skip-deps", "--include-crds", "--skip-tests",
		"--kube-version", "1.34.0", "--concurrency", fmt.Sprint(runtime.NumCPU())).wall)
}
