// Package sidecar lets Sluice run as an Argo CD config management plugin. It reads Argo CD's request, and builds the response.
package sidecar

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/sluice-run/sluice/hcl"
	"github.com/sluice-run/sluice/internal/base/suggest"
	"github.com/sluice-run/sluice/internal/model/application"
)

// Call is everything that Argo CD passes to one `sluice plugin generate`. Close its Copy when done.
type Call struct {
	Env        Env
	Request    *Request
	ConfigRoot *ConfigRoot
	Copy       *Copy
	Inputs     *Inputs
}

// OpenCall reads the request and the files that it names. folder is the source's folder, and args are the command's arguments.
func OpenCall(ctx context.Context, env Env, folder string, args []string) (_ *Call, err error) {
	c := &Call{Env: env}
	if c.Request, err = newRequest(env, args); err != nil {
		return nil, err
	}
	if c.ConfigRoot, err = Locate(env, folder); err != nil {
		return nil, err
	}
	if c.Copy, err = openCopy(ctx, c.Request, c.ConfigRoot); err != nil {
		return nil, err
	}
	c.Inputs = readInputs(c.Request, c.ConfigRoot, c.Copy.Tree)
	return c, nil
}

// AddToConfig adds the HCL files among the inputs, the repository's URL and the cluster's Kubernetes version.
func (c *Call) AddToConfig(input *hcl.Input) {
	for _, file := range c.Inputs.hclFiles {
		if !slices.ContainsFunc(input.Files, func(read hcl.File) bool { return read.Name == file.Path }) {
			input.Files = append(input.Files, hcl.File{Name: file.Path, Text: file.Data})
		}
	}
	if input.Discover["repo_url"] = func() string { return c.Copy.url }; c.Request.kubeVersion != "" {
		input.Vars["kube_version"] = c.Request.kubeVersion
	}
}

const (
	inputVariable      = "ARGOCD_ENV_SLUICE_CMP_TEMPLATE_INPUT"
	parametersVariable = "ARGOCD_APP_PARAMETERS"
	// allowToolsVariable lacks the ARGOCD_ENV_ prefix, so that no Application can set it.
	allowToolsVariable = "SLUICE_PLUGIN_EXEC"
)

// Env is a process's environment.
type Env map[string]string

// NewEnv parses the result of os.Environ.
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

// lacksPluginBlock reports whether the source has no plugin block. With one, Argo CD always sets ARGOCD_APP_PARAMETERS, if only to "null".
func (e Env) lacksPluginBlock() bool {
	return e.has("ARGOCD_APP_NAME") && !e.has(parametersVariable) && !e.has(inputVariable) && !e.has("PARAM_APPLICATION")
}

// ToolRefusal says how to allow exec tasks and plugin blocks, or is empty if they are allowed.
func (e Env) ToolRefusal() string {
	if e[allowToolsVariable] == "true" {
		return ""
	}
	return "Set " + allowToolsVariable + "=true on the sidecar, but only if everyone who can commit may run programs in it."
}

// Request is one call of generate.
type Request struct {
	// Inputs are files and folders, relative to the source's folder. They are nil if Application names one of the repository's Applications.
	Inputs               []string
	Application, Cluster string

	kubeVersion string
	apiVersions []string
	// name, appNamespace and project describe the calling Argo CD Application. namespace is its destination namespace.
	name, appNamespace, project, namespace string

	// RepoURL, revision (the targetRevision) and its commit are empty unless Argo CD is the caller.
	RepoURL          string
	revision, commit string
}

// newRequest reads the variables that Argo CD sets. The inputs can be named in args instead of in inputVariable.
func newRequest(env Env, args []string) (*Request, error) {
	r := &Request{
		kubeVersion: env["KUBE_VERSION"], apiVersions: strings.FieldsFunc(env["KUBE_API_VERSIONS"], func(r rune) bool { return r == ',' }),
		name: env["ARGOCD_APP_NAME"], project: env["ARGOCD_APP_PROJECT_NAME"], namespace: env["ARGOCD_APP_NAMESPACE"],
		RepoURL: env["ARGOCD_APP_SOURCE_REPO_URL"], revision: env["ARGOCD_APP_SOURCE_TARGET_REVISION"], commit: env["ARGOCD_APP_REVISION"],
	}
	if appNamespace, name, isQualified := strings.Cut(r.name, "_"); isQualified {
		r.appNamespace, r.name = appNamespace, name
	}
	if err := cmp.Or(r.readParameters(env), r.readInputs(env, args)); err != nil {
		return nil, err
	}
	switch {
	case r.Application != "" && r.Inputs != nil:
		return nil, errors.New("both the parameter \"application\" and input files are set; keep one of them")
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
		// Ignoring a misspelt parameter would render the whole folder instead of one Application.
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
				return fmt.Errorf("%s is not a variable that Sluice reads; rename it to SLUICE_CMP_TEMPLATE_INPUT in the Application's plugin.env", name)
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

// Filter returns the selection. It is never zero, because Argo CD always asks for only a part of a cluster.
func (r *Request) Filter() application.Filter {
	f := application.Filter{Names: []string{cmp.Or(r.Application, "*")}}
	if r.Cluster != "" {
		f.Clusters = []string{r.Cluster}
	}
	return f
}

// CallerID identifies the Argo CD Application from one call to the next.
func (r *Request) CallerID() string {
	return fmt.Sprintf("%q", []string{r.RepoURL, r.appNamespace, r.name})
}
