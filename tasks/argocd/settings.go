package argocd

import (
	"github.com/zclconf/go-cty/cty"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/sluice-run/sluice/hcl"
	"github.com/sluice-run/sluice/internal/check/kube/pulled"
	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/task"
)

type settings struct {
	paths   []string
	exclude []string
	// namespace returns the one that an instance runs in. If that is empty, it is guessed from the instance's Applications.
	namespace                 func(instance string) (string, error)
	instance                  string
	skip, parents, handedOver application.Globs
	projects                  []string
	generatorParameters       string
	newGlobbing               bool

	defaultInventory string
	// The expression for inventory may refer to `instance`.
	inventory *hcl.Deferred[string]
	server    pulled.Settings

	position func(name string) (file string, line int)
}

func decode(block task.Settings) settings {
	block.Input("source", task.Source)
	s := block.Settings
	d := settings{
		paths:       s.Paths("paths", s.VarList("argocd_paths")...),
		exclude:     s.Paths("exclude"),
		namespace:   task.ArgoNamespace(s),
		instance:    hcl.Get(s, "instance", ""),
		skip:        s.NameGlobs("skip"),
		parents:     s.NameGlobs("parents", "*"),
		handedOver:  s.NameGlobs("handed_over"),
		projects:    hcl.Get[[]string](s, "projects", nil),
		newGlobbing: hcl.Get(s, "new_git_file_globbing", false),

		generatorParameters: hcl.Get(s, "generator_parameters", s.Var("generator_parameters")),

		defaultInventory: s.Var("inventory"),
		inventory:        hcl.Defer[string](s, "inventory", task.InstanceType()),
		server:           pulled.DecodeSettings(s, clusterValue("", "", nil).Type()),

		position: s.Position,
	}
	if d.instance != "" {
		checkInstance(s, "instance", d.instance)
	}
	return d
}

func checkInstance(s *hcl.Settings, setting, name string) {
	if len(validation.IsDNS1123Subdomain(name)) > 0 {
		s.Invalid(setting, "%q is not a name of lower-case letters, digits, dashes and dots.", name)
	}
}

// clusterValue returns the value of `cluster` in expressions.
func clusterValue(name, instance string, labels map[string]string) cty.Value {
	all := cty.MapValEmpty(cty.String)
	if len(labels) > 0 {
		values := map[string]cty.Value{}
		for key, value := range labels {
			values[key] = cty.StringVal(value)
		}
		all = cty.MapVal(values)
	}
	return cty.ObjectVal(map[string]cty.Value{"name": cty.StringVal(name), "instance": cty.StringVal(instance), "labels": all})
}
