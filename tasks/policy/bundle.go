package policy

import (
	"encoding/json"
	"errors"
	"io/fs"
	"regexp"
	"slices"

	"github.com/sluice-run/sluice/internal/check/opa"
	"github.com/sluice-run/sluice/internal/model/source"
	"github.com/sluice-run/sluice/internal/runtimes/worker"
	"github.com/sluice-run/sluice/policies"
)

// packPrefix is the prefix of the built-in packs' files. No repository path starts with a slash.
const packPrefix = "/packs/"

// readFiles reads the policy's files. It skips a missing path, which the compiler reports along with other errors.
func (t *Task) readFiles(tree *source.Tree) (opa.Source, error) {
	reader := tree.Reader()
	var names []string
	for _, root := range slices.Concat(t.options.Paths, t.options.Data) {
		found, err := reader.Walk(root, func(name string, isDir bool) bool { return !isDir && !opa.IsPolicyFile(name) })
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return opa.Source{}, err
		}
		names = append(names, found...)
	}
	slices.Sort(names)
	rules := opa.Source{Packs: policies.Files(packPrefix, t.packs)}
	for _, name := range slices.Compact(names) {
		content, err := reader.ReadFile(name)
		if err != nil {
			return opa.Source{}, err
		}
		rules.Files = append(rules.Files, opa.File{Path: name, Data: content.Data})
	}
	return rules, nil
}

// bundle is a whole policy. It is sent to a worker as one file, and that file's id identifies it.
type bundle struct {
	Source  opa.Source
	Options opa.Options
}

func encodeBundle(rules opa.Source, options opa.Options) (id string, files worker.Files, err error) {
	encoded, err := json.Marshal(bundle{rules, options})
	files = worker.Files{}
	return files.Add(encoded), files, err
}

func compile(encoded []byte) (*opa.Policy, error) {
	var b bundle
	if err := json.Unmarshal(encoded, &b); err != nil {
		return nil, err
	}
	return opa.Compile(b.Source, b.Options)
}

// impureBuiltins matches the Rego functions whose results depend on the time or are random.
var impureBuiltins = regexp.MustCompile(`now_ns|rand\.|rfc4122|decode_verify|parse_and_verify|encode_sign`)

// cacheKey is empty for a policy that may return different results for the same input.
func (t *Task) cacheKey(rules opa.Source, bundle string) string {
	if len(t.options.Network) > 0 || slices.ContainsFunc(rules.Files, func(f opa.File) bool { return impureBuiltins.Match(f.Data) }) {
		return ""
	}
	return "policy " + bundle
}
