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

// peers is a copy of a fleet with its dependencies built, which isn't timed.
type peers struct {
	*bench
	fleet *fleet
	dir   string
	helm  string
}

func (b *bench) preparePeers(f *fleet) *peers {
	helm, err := exec.Command("go", "-C", "internal/testtools", "tool", "-n", "helm").Output()
	b.check(err)
	p := &peers{b, f, f.dir + "-peers", strings.TrimSpace(string(helm))}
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

func (p *peers) template(c, e int) measure {
	args := []string{"template", element(e) + "-" + cluster(c), "stack/" + element(e), "--namespace", element(e), "--include-crds", "--skip-tests", "--kube-version", "1.34.0"}
	return p.run(p.dir, p.helm, append(args, "--values", strings.Join(layersOf(c, e), ","))...)
}

// sampled is how many clusters the peers render. Their time is scaled up to the whole fleet.
func (p *peers) sampled() (clusters int, scale func(time.Duration) time.Duration) {
	clusters = min(p.sample, p.fleet.clusters)
	return clusters, func(d time.Duration) time.Duration {
		return d * time.Duration(p.fleet.clusters) / time.Duration(clusters)
	}
}

// baseline is one `helm template` for each Application, on every core, with the output thrown away.
func (p *peers) baseline() time.Duration {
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

func (p *peers) helmfile() time.Duration {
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
