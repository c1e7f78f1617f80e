package exec

import (
	"fmt"
	"maps"
	"slices"

	"github.com/sluice-run/sluice/internal/base/memo"
	"github.com/sluice-run/sluice/internal/model/manifest"
	"github.com/sluice-run/sluice/internal/render/sops"
	"github.com/sluice-run/sluice/internal/task"
)

// transformed has a transformer's objects for each Application, by the path of its manifest file.
type transformed map[string][]manifest.Object

// traceDecrypted finds where a transformer put the entries of Secrets that hold decrypted values, in any Application that it was
// given. It runs the tool again on other entries, with again. It returns nil if there are no such entries.
func (j *job) traceDecrypted(inv invocation, output transformed, again func(invocation) (transformed, error)) map[string]sops.Flow {
	var values []*sops.Value
	replacers := map[string]func(sops.Replacements) []manifest.Object{}
	for _, name := range slices.Sorted(maps.Keys(inv.apps)) {
		if result := inv.apps[name]; result.Decryption != nil {
			own, replace := sops.EntryValues(result.Objects, result.Decryption.Entries)
			values, replacers[name] = append(values, own...), replace
		}
	}
	if len(values) == 0 {
		return nil
	}
	var runs memo.Map[string, transformed]
	flows := map[string]sops.Flow{}
	for name, objects := range output {
		flows[name] = j.deps.PostRender.Trace(inv.apps[name].App, values, sops.Rendered{Objects: objects}, func(r sops.Replacements) (sops.Rendered, bool) {
			other, err := runs.Get(fmt.Sprint(r), func() (transformed, error) {
				altered := inv
				altered.apps = maps.Clone(inv.apps)
				for name, replace := range replacers {
					altered.apps[name] = inv.apps[name].WithObjects(replace(r))
				}
				return again(altered)
			})
			objects, isThere := other[name]
			return sops.Rendered{Objects: objects}, err == nil && isThere
		})
	}
	return flows
}

// withFlow returns result with what a trace found in the transformer's objects.
func withFlow(result task.Result, flow sops.Flow) task.Result {
	if flow.IsUsed {
		result.Decryption = result.Decryption.Join(&task.Decryption{Checksums: flow.Checksums, Entries: flow.Entries})
	}
	return result
}
