// Package sidecar is Sluice as a config management plugin: what Argo CD asks for, and the answer.
package sidecar

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/sluice-run/sluice/internal/base/suggest"
	"github.com/sluice-run/sluice/internal/model/application"
)

const (
	inputVariable      = "ARGOCD_ENV_SLUICE_CMP_TEMPLATE_INPUT"
	parametersVariable = "ARGOCD_APP_PARAMETERS"
	// allowTools has no prefix of Argo CD's, so no Application can set it.
	allowTools = "SLUICE_PLUGIN_EXEC"
)

// Env is a process's environment.
type Env map[string]string

// NewEnv takes pairs as os.Environ gives them.
func NewEnv(pairs []string) Env {
	env := Env{}
	for _, pair := range pairs {
		name, value, _ := strings.Cut(pair, "=")
		env[name] = value
	}
	return env
}

func (e Env) has(name string) bool {
	_, isSet := e[name]
	return isSet
}

// isUnasked reports whether Argo CD offers a source that has no plugin block. For one that has, it sets the parameters, if only to null.
func (e Env) isUnasked() bool {
	return e.has("ARGOCD_APP_NAME") && !e.has(parametersVariable) && !e.has(inputVariable) && !e.has("PARAM_APPLICATION")
}

// ToolRefusal says how to allow exec tasks and plugin blocks, or is empty if they are allowed.
func (e Env) ToolRefusal() string {
	if e[allowTools] == "true" {
		return ""
	}
	return "Set " + allowTools + "=true on the sidecar, if all who can commit may run programs there."
}

// Request is one call of generate.
type Request struct {
	// Inputs are files and folders, from the source's folder. They are nil if Application names one of the repository's.
	Inputs               []string
	Application, Cluster string

	KubeVersion string
	apiVersions []string
	// name and home are those of the Argo CD Application that asks, and namespace is its destination's.
	name, home, project, namespace string

	// RepoURL is empty, as are the revision as written and its commit, unless Argo CD is the caller.
	RepoURL          string
	revision, commit string
}

// NewRequest reads what Argo CD has set. args stand for the variable that names the inputs.
func NewRequest(env Env, args []string) (*Request, error) {
	r := &Request{
		KubeVersion: env["KUBE_VERSION"], apiVersions: strings.FieldsFunc(env["KUBE_API_VERSIONS"], func(r rune) bool { return r == ',' }),
		name: env["ARGOCD_APP_NAME"], project: env["ARGOCD_APP_PROJECT_NAME"], namespace: env["ARGOCD_APP_NAMESPACE"],
		RepoURL: env["ARGOCD_APP_SOURCE_REPO_URL"], revision: env["ARGOCD_APP_SOURCE_TARGET_REVISION"], commit: env["ARGOCD_APP_REVISION"],
	}
	if home, name, isElsewhere := strings.Cut(r.name, "_"); isElsewhere {
		r.home, r.name = home, name
	}
	if err := cmp.Or(r.readParameters(env), r.readInputs(env, args)); err != nil {
		return nil, err
	}
	switch {
	case r.Application != "" && r.Inputs != nil:
		return nil, errors.New("both the parameter application and input files are given; keep one of them")
	case r.Application == "" && r.Inputs == nil:
		r.Inputs = []string{"."}
	}
	return r, nil
}

func (r *Request) readParameters(env Env) error {
	known := map[string]*string{"application": &r.Application, "cluster": &r.Cluster}
	var parameters []application.PluginParameter
	if json.Unmarshal([]byte(cmp.Or(env[parametersVariable], "null")), &parameters) != nil {
		return errors.New(parametersVariable + " is not a JSON list of parameters")
	}
	for name := range known {
		if value, isSet := env["PARAM_"+strings.ToUpper(name)]; isSet {
			parameters = append(parameters, application.PluginParameter{Name: name, String: &value})
		}
	}
	for _, p := range parameters {
		// To overlook a slip would render the whole folder in place of what was meant.
		switch into, hint := known[strings.ToLower(p.Name)], suggest.Hint(p.Name, slices.Collect(maps.Keys(known))); {
		case into == nil && hint != "":
			return fmt.Errorf("there is no parameter named %q.%s", p.Name, hint)
		case into == nil:
		case p.String == nil || *p.String == "" || strings.ContainsAny(*p.String, `*?[\,`):
			return fmt.Errorf("the parameter %s takes one name, as a string", p.Name)
		default:
			*into = *p.String
		}
	}
	return nil
}

func (r *Request) readInputs(env Env, args []string) error {
	if !env.has(inputVariable) {
		for name := range env {
			if strings.HasSuffix(name, "_CMP_TEMPLATE_INPUT") || suggest.Nearest(name, []string{inputVariable}) != "" {
				return fmt.Errorf("%s is not read; name it SLUICE_CMP_TEMPLATE_INPUT in the Application's plugin.env", name)
			}
		}
		r.Inputs = append(r.Inputs, args...)
		return nil
	}
	if len(args) > 0 && !slices.Equal(args, []string{"."}) {
		return errors.New("files are named both as arguments and in " + inputVariable)
	}
	for name := range strings.SplitSeq(env[inputVariable], ",") {
		if name = strings.TrimSpace(name); name == "" {
			return errors.New(inputVariable + " is empty, or has an empty entry")
		}
		r.Inputs = append(r.Inputs, name)
	}
	return nil
}

// Filter is never zero: what Argo CD asks for is only ever a part of its cluster.
func (r *Request) Filter() application.Filter {
	f := application.Filter{Names: []string{cmp.Or(r.Application, "*")}}
	if r.Cluster != "" {
		f.Clusters = []string{r.Cluster}
	}
	return f
}

// Asker identifies the Argo CD Application from one call to the next.
func (r *Request) Asker() string { return fmt.Sprintf("%q", []string{r.RepoURL, r.home, r.name}) }
