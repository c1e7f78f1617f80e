package helm

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"helm.sh/helm/v3/pkg/strvals"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/yamlfile"
	"github.com/sluice-run/sluice/internal/runtimes/worker"
)

// Parameter is a --set or a --set-string. Value is as written in the Application, with its commas unescaped.
type Parameter struct {
	Name, Value string
	ForceString bool
}

// FileParameter is a --set-file. ID identifies the file's content among the worker's files.
type FileParameter struct {
	Name, Path, ID string
}

// assignment is one --set, --set-string or --set-file flag that Argo CD would pass to Helm.
type assignment struct {
	// rank orders the three flags, lowest precedence first.
	rank  int
	name  string
	apply func(values map[string]any) error
}

// assignments keeps the last entry for each name and flag. Argo CD passes the entries of one flag in random order. Here they are sorted by
// name, so that a[0].b is applied after a and isn't overwritten by it.
func assignments(request Request, files worker.Files) []assignment {
	type flag struct {
		rank int
		name string
	}
	last := map[flag]assignment{}
	add := func(rank int, name string, apply func(map[string]any) error) {
		last[flag{rank, name}] = assignment{rank, name, apply}
	}
	for _, p := range request.Parameters {
		rank, parse := 0, strvals.ParseInto
		if p.ForceString {
			rank, parse = 1, strvals.ParseIntoString
		}
		add(rank, p.Name, func(values map[string]any) error { return parse(p.Name+"="+escapeCommas(p.Value), values) })
	}
	for _, p := range request.FileParameters {
		content := strvals.RunesValueReader(func([]rune) (any, error) { return string(files[p.ID]), nil })
		add(2, p.Name, func(values map[string]any) error { return strvals.ParseIntoFile(p.Name+"=file", values, content) })
	}
	return slices.SortedFunc(maps.Values(last), func(a, b assignment) int {
		return cmp.Or(cmp.Compare(a.rank, b.rank), cmp.Compare(a.name, b.name))
	})
}

// escapeCommas keeps Helm from reading a value as several settings, unless it is a list in braces.
func escapeCommas(value string) string {
	if strings.HasPrefix(value, "{") && strings.HasSuffix(value, "}") {
		return value
	}
	return strings.NewReplacer(`\,`, `\,`, `,`, `\,`).Replace(value)
}

// assign returns a copy of values with the assignments applied.
func assign(values map[string]any, all []assignment) (map[string]any, error) {
	if len(all) == 0 {
		return values, nil
	}
	values = runtime.DeepCopyJSON(values)
	for _, a := range all {
		// Helm's message may quote the value.
		if a.apply(values) != nil {
			return nil, finding.Errorf("helm-parameter", "Helm can't set the parameter %q", a.name).
				Fix("Write the name in --set syntax, such as a.b[0].c, and check that each parent key is a map or a list in the values.")
		}
	}
	return values, nil
}

// parameterLayer returns the values that the assignments set, so that an error in them isn't blamed on a values file.
func parameterLayer(all []assignment) *layer {
	values := map[string]any{}
	for _, a := range all {
		_ = a.apply(values) // assign reports it.
	}
	return &layer{values: values, isParameters: true, rootNodes: func() []yamlfile.Node { return nil }}
}
