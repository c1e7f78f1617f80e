package pipelines

import (
	"context"
	"encoding/json"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/sluice-run/sluice/hcl"
	"github.com/sluice-run/sluice/internal/runtimes"
	"github.com/sluice-run/sluice/internal/task"
)

// decodeContainer reads a task's container block, which may be absent.
func decodeContainer(block *hcl.Settings) (c runtimes.Container) {
	for i, s := range block.Blocks("container") {
		if i > 0 {
			s.Invalid("", "A task has at most one container block.")
		}
		c = runtimes.Container{
			Image:   decodeImage(s),
			Memory:  decodeMemory(s),
			CPUs:    decodeCPUs(s),
			Network: hcl.Get(s, "network", false),
			Env:     hcl.Get[map[string]string](s, "env", nil),
			Secrets: hcl.Get[[]string](s, "secrets", nil),
			Mounts:  decodeMounts(s),
		}
		checkVariables(s, c)
	}
	return c
}

var (
	imageName    = regexp.MustCompile(`^[A-Za-z0-9\[][A-Za-z0-9._:/@\[\]-]*$`)
	variableName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)
)

func decodeImage(s *hcl.Settings) string {
	image := hcl.Get(s, "image", "")
	if image != "" && (!imageName.MatchString(image) || strings.Contains(image, "://")) {
		s.Invalid("image", `%q is not the name of an image, such as "example.com/tools:1".`, image)
	}
	return image
}

// decodeQuantity reads a number, or a string such as "512Mi" or "500m".
func decodeQuantity(s *hcl.Settings, name string) (written string, value float64) {
	written = strings.Trim(string(hcl.Get[json.RawMessage](s, name, nil)), `"`)
	// A long exponent would take minutes to expand.
	const maxLength = 20
	if len(written) > maxLength || strings.ContainsAny(written, "eE") {
		return written, 0
	}
	quantity, _ := resource.ParseQuantity(written) // An invalid quantity is zero, which no caller accepts.
	return written, quantity.AsApproximateFloat64()
}

func decodeMemory(s *hcl.Settings) int64 {
	const minimum, maximum = 64 << 20, 1 << 40
	written, bytes := decodeQuantity(s, "memory")
	if written != "" && (bytes < minimum || bytes > maximum) {
		s.Invalid("memory", `%q is not an amount from "64Mi" to "1Ti". Write it as Kubernetes does, such as "512Mi" or "2Gi".`, written)
	}
	return int64(bytes)
}

func decodeCPUs(s *hcl.Settings) float64 {
	const minimum, maximum = 0.01, 1024
	written, cpus := decodeQuantity(s, "cpus")
	if written != "" && (cpus < minimum || cpus > maximum) {
		s.Invalid("cpus", `%q is not a number of CPUs from %v to %v, such as 2 or 0.5.`, written, minimum, maximum)
	}
	return cpus
}

func checkVariables(s *hcl.Settings, c runtimes.Container) {
	for _, name := range slices.Sorted(maps.Keys(c.Env)) {
		if !variableName.MatchString(name) {
			s.Invalid("env", "%q is not the name of an environment variable.", name)
		} else if strings.ContainsRune(c.Env[name], 0) {
			s.Invalid("env", "the value of %s has a NUL character.", name)
		}
	}
	for i, name := range c.Secrets {
		if !variableName.MatchString(name) {
			// The item may be the secret itself, so the message doesn't quote it.
			s.Invalid("secrets", "item %d is not the name of an environment variable. List names, not values.", i+1)
		} else if _, isPlain := c.Env[name]; isPlain {
			s.Invalid("secrets", "%s is in env too.", name)
		}
	}
}

func decodeMounts(container *hcl.Settings) (mounts []runtimes.Mount) {
	for _, s := range container.Blocks("mount") {
		s.Require("source")
		s.Require("target")
		m := runtimes.Mount{Source: hcl.Get(s, "source", "."), Target: path.Clean(hcl.Get(s, "target", "/mnt")), Writable: hcl.Get(s, "writable", false)}
		switch {
		case m.Source == "":
			s.Invalid("source", "it is empty.")
		case !path.IsAbs(m.Target) || m.Target == "/":
			s.Invalid("target", "%q is not an absolute path below /.", m.Target)
		case slices.ContainsFunc(mounts, func(other runtimes.Mount) bool { return other.Target == m.Target }):
			s.Invalid("target", "another mount is at %s.", m.Target)
		}
		mounts = append(mounts, m)
	}
	return mounts
}

// networkContainer returns the container in which the task's git commands contact remotes, or nil for this process.
func (n *node) networkContainer(runtime runtimes.Runtime) *runtimes.NetworkContainer {
	// Git needs the clone, which can be mounted only in a container on this machine.
	_, isOnThisMachine := runtime.(runtimes.HostRuntime)
	if !n.usesGitRemotes || n.container.Image == "" || !isOnThisMachine {
		return nil
	}
	return &runtimes.NetworkContainer{Runtime: runtime, Container: n.container}
}

// GitContext returns a context for running git on behalf of t, outside its Run.
func (g *Graph) GitContext(ctx context.Context, runtime runtimes.Runtime, t task.Task) context.Context {
	n := g.nodes[slices.IndexFunc(g.nodes, func(n *node) bool { return n.task == t })]
	return runtimes.WithNetworkContainer(ctx, n.networkContainer(runtime))
}

// DownloadContainer returns the container that downloads the charts and repositories which all tasks share.
// It is that of the first fetch task that has one.
func (g *Graph) DownloadContainer(runtime runtimes.Runtime) *runtimes.NetworkContainer {
	for _, n := range g.nodes {
		if container := n.networkContainer(runtime); container != nil && n.runsFor(task.Source) {
			return container
		}
	}
	return nil
}
