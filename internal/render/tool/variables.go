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

// ClusterVariables tell a tool which cluster it works on.
func ClusterVariables(c *application.Cluster) map[string]string {
	return map[string]string{"SLUICE_CLUSTER": c.Name, "KUBE_VERSION": c.KubeVersion}
}

// Variables tell a tool which Application it works on.
func Variables(app *application.Application) map[string]string {
	env := ClusterVariables(app.Cluster)
	env["SLUICE_APPLICATION"], env["SLUICE_NAMESPACE"] = app.Name, app.Destination.Namespace
	return env
}

var notInNames = regexp.MustCompile(`[^A-Z0-9_]`)

// ParameterVariables are how Argo CD passes a plugin its parameters.
func ParameterVariables(parameters []application.PluginParameter) map[string]string {
	spell := func(name string) string { return notInNames.ReplaceAllString(strings.ToUpper(name), "_") }
	all, _ := json.Marshal(parameters) // They hold only strings.
	env := map[string]string{"ARGOCD_APP_PARAMETERS": string(all)}
	for _, p := range parameters {
		name := "PARAM_" + spell(p.Name)
		if p.String != nil {
			env[name] = *p.String
		}
		for _, key := range slices.Sorted(maps.Keys(p.Map)) {
			env[name+"_"+spell(key)] = p.Map[key]
		}
		for i, item := range p.Array {
			env[fmt.Sprint(name, "_", i)] = item
		}
	}
	return env
}
