package pulled

import (
	"path"
	"regexp"
	"slices"

	"github.com/zclconf/go-cty/cty"

	"github.com/sluice-run/sluice/hcl"
	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/finding"
)

// Settings are those of a task that describe its clusters' API servers. They may refer to `cluster`.
type Settings struct {
	defaults                Declared
	kubeVersion             *hcl.Deferred[string]
	apiVersions, absentAPIs *hcl.Deferred[[]string]
	builtin                 *hcl.Deferred[bool]
	position                func(name string) (file string, line int)
}

// Variables is a configuration, or one of its blocks.
type Variables interface {
	Var(name string) string
	VarList(name string) []string
}

// FromVariables returns what the stock variables say of every cluster.
func FromVariables(v Variables) Declared {
	return Declared{DefaultKubeVersion: v.Var("kube_version"), APIVersions: v.VarList("api_versions"), AbsentAPIs: v.VarList("absent_api_versions")}
}

// DecodeSettings reads the Settings from a task block. cluster is the type of `cluster`.
func DecodeSettings(s *hcl.Settings, cluster cty.Type) Settings {
	perCluster := map[string]cty.Type{"cluster": cluster}
	return Settings{
		defaults:    FromVariables(s),
		kubeVersion: hcl.Defer[string](s, "kube_version", perCluster),
		apiVersions: hcl.Defer[[]string](s, "api_versions", perCluster),
		absentAPIs:  hcl.Defer[[]string](s, "absent_api_versions", perCluster),
		builtin:     hcl.Defer[bool](s, "builtin_api_versions", perCluster),
		position:    s.Position,
	}
}

var apiGlob = regexp.MustCompile(`^[^/\s,]+(/[^/\s,]+){0,2}$`)

// Eval returns the settings for one cluster, with the lists of the stock variables added. An error is left in b.
func (s Settings) Eval(b *hcl.Bindings) Declared {
	d := s.defaults
	d.KubeVersion, d.NoBuiltin = s.kubeVersion.Eval(b, ""), !s.builtin.Eval(b, true)
	d.APIVersions = application.WithAPIs(d.APIVersions, s.apiVersions.Eval(b, nil)...)
	d.AbsentAPIs = slices.Concat(d.AbsentAPIs, s.absentAPIs.Eval(b, nil))
	for _, glob := range d.AbsentAPIs {
		if _, err := path.Match(glob, ""); (err != nil || !apiGlob.MatchString(glob)) && b.Err == nil {
			b.Err = finding.Errorf("config-invalid", `Invalid "absent_api_versions": %q is not GROUP, GROUP/VERSION, GROUP/VERSION/KIND or a glob of one.`, glob).
				At(s.position("absent_api_versions"))
		}
	}
	return d
}
