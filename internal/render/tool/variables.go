package tool

import (
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/sluice-run/sluice/internal/model/application"
)

// ClusterVariables returns the environment variables that tell a tool its cluster.
func ClusterVariables(c *application.Cluster) map[string]string {
	return map[string]string{"SLUICE_CLUSTER": c.Name, "KUBE_VERSION": c.KubeVersion}
}

// Variables returns the environment variables that tell a tool its Application and cluster.
func Variables(app *application.Application) map[string]string {
	env := ClusterVariables(app.Cluster)
	env["SLUICE_APPLICATION"], env["SLUICE_NAMESPACE"] = app.Name, app.Destination.Namespace
	return env
}

var invalidInEnvName = regexp.MustCompile(`[^A-Z0-9_]`)

// ParameterVariables returns the environment variables in which Argo CD passes parameters to a plugin.
func ParameterVariables(parameters []application.PluginParameter) map[string]string {
	envName := func(name string) string { return invalidInEnvName.ReplaceAllString(strings.ToUpper(name), "_") }
	all, _ := json.Marshal(parameters) // They contain only strings.
	env := map[string]string{"ARGOCD_APP_PARAMETERS": string(all)}
	for _, p := range parameters {
		name := "PARAM_" + envName(p.Name)
		if p.String != nil {
			env[name] = *p.String
		}
		for _, key := range slices.Sorted(maps.Keys(p.Map)) {
			env[name+"_"+envName(key)] = p.Map[key]
		}
		for i, value := range p.Array {
			env[fmt.Sprint(name, "_", i)] = value
		}
	}
	return env
}
