package policy

import (
	"path"
	"slices"
	"strings"

	"github.com/sluice-run/sluice/hcl"
	"github.com/sluice-run/sluice/internal/base/suggest"
	"github.com/sluice-run/sluice/internal/check/opa"
	"github.com/sluice-run/sluice/internal/task"
	"github.com/sluice-run/sluice/policies"
)

func decode(s task.Settings, deps Deps, ops *ops) *Task {
	s.Input("manifests", task.Manifests)
	list := func(name string) []string { return hcl.Get[[]string](s.Settings, name, nil) }
	t := &Task{deps: deps, ops: ops, packs: list("packs")}
	t.file, t.line = s.Position("namespaces")
	var defaultPaths []string
	if len(t.packs) == 0 {
		defaultPaths = []string{"policies"}
	}
	t.options = opa.Options{
		Paths:             s.Paths("paths", defaultPaths...),
		Data:              s.Paths("data"),
		Namespaces:        list("namespaces"),
		Network:           list("network"),
		AllowedRegistries: list("allowed_registries"),
	}
	if version := s.OneOf("rego_version", "auto", "v0", "v1"); version != "auto" {
		t.options.RegoVersion = version
	}
	t.validate(s)
	return t
}

func (t *Task) validate(s task.Settings) {
	known := policies.Names()
	for _, name := range t.packs {
		if !slices.Contains(known, name) {
			s.Invalid("packs", "there is no pack named %q.%s The packs are %s.", name, suggest.Hint(name, known), strings.Join(known, ", "))
		}
	}
	if len(t.packs) == 0 && len(t.options.Paths) == 0 {
		s.Invalid("paths", "with no paths and no packs there is nothing to check.")
	}
	usesRegistries := slices.Contains(t.packs, "image-registries")
	if usesRegistries && len(t.options.AllowedRegistries) == 0 {
		s.Invalid("packs", "image-registries needs the setting allowed_registries.")
	}
	if !usesRegistries && len(t.options.AllowedRegistries) > 0 {
		s.Invalid("allowed_registries", `it has no effect unless packs has "image-registries".`)
	}
	for _, registry := range t.options.AllowedRegistries {
		if registry == "" || strings.ContainsAny(registry, "* ") || strings.Contains(registry, "://") {
			s.Invalid("allowed_registries", `%q is not a host or a host and path, such as "example.com/team".`, registry)
		}
	}
	for _, host := range t.options.Network {
		if host == "" || strings.ContainsAny(host, "/:* ") {
			s.Invalid("network", `%q is not a bare host name, such as "example.com".`, host)
		}
	}
	for _, pattern := range t.options.Namespaces {
		if _, err := path.Match(pattern, ""); err != nil {
			s.Invalid("namespaces", "%q is not a valid pattern.", pattern)
		}
	}
}
