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
	b.check(err)
	p := &otherTools{b, f, f.dir + "-peers", strings.TrimSpace(string(helm))}
	b.check(os.CopyFS(p.dir, os.DirFS(f.dir)))
	for i := range elements {
		b.run(p.dir, p.helm, "dependency", "build", "--skip-refresh", "stack/"+element(i))
	}
	const injected = "selectedName: %s\nselector: {matchExpressions: {name: {key: name, operator: In, values: [%[1]s]}}}\n"
	for i := range f.clusters {
		b.check(os.WriteFile(filepath.Join(p.dir, cluster(i)+".yaml"), fmt.Appendf(nil, injected, cluster(i)), 0o644))
	}
	return p
}

func layersOf(c, e int) []string {
	return []string{
		"stack/" + element(e) + "/values.yaml", "values.yaml", "values/" + environment(c), "values/" + site(c),
		"values/clusters/" + cluster(c) + ".yaml", cluster(c) + ".yaml",
	}
}

func (p *otherTools) template(c, e int) measurement {
	args := []string{"template", element(e) + "-" + cluster(c), "stack/" + element(e), "--namespace", element(e), "--include-crds", "--skip-tests", "--kube-version", "1.34.0"}
	return p.run(p.dir, p.helm, append(args, "--values", strings.Join(layersOf(c, e), ","))...)
}

// sampled returns how many clusters the other tools render, and a function that scales their time up to the whole fleet.
func (p *otherTools) sampled() (clusters int, scale func(time.Duration) time.Duration) {
	clusters = min(p.sample, p.fleet.clusters)
	return clusters, func(d time.Duration) time.Duration {
		return d * time.Duration(p.fleet.clusters) / time.Duration(clusters)
	}
}

// baseline times one `helm template` for each Application, on all cores, and discards the output.
func (p *otherTools) baseline() time.Duration {
	clusters, scale := p.sampled()
	var group errgroup.Group
	group.SetLimit(runtime.NumCPU())
	started := time.Now()
	for i := range clusters * elements {
		group.Go(func() error {
			p.template(i/elements, i%elements)
			return nil
		})
	}
	p.check(group.Wait())
	return scale(time.Since(started))
}

func (p *otherTools) helmfile() time.Duration {
	clusters, scale := p.sampled()
	var releases strings.Builder
	for i := range clusters * elements {
		c, e := i/elements, i%elements
		fmt.Fprintf(&releases, "  - {name: %s-%s, namespace: %[1]s, chart: ./stack/%[1]s, values: [%[3]s]}\n", element(e), cluster(c), strings.Join(layersOf(c, e), ", "))
	}
	p.check(os.WriteFile(filepath.Join(p.dir, "helmfile.yaml"), []byte("releases:\n"+releases.String()), 0o644))
	return scale(p.run(p.dir, p.helmfileProgram, "--helm-binary", p.helm, "--quiet", "template", "--skip-deps", "--include-crds", "--skip-tests",
		"--kube-version", "1.34.0", "--concurrency", fmt.Sprint(runtime.NumCPU())).wall)
}
