// Package policies holds the opt-in rule packs, one folder of Rego each.
package policies

import (
	"embed"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/sluice-run/sluice/internal/check/opa"
)

//go:embed */*.rego
var embedded embed.FS

const library = "lib"

// Names lists the packs.
func Names() []string {
	entries, _ := embedded.ReadDir(".")
	var names []string
	for _, entry := range entries {
		if entry.Name() != library {
			names = append(names, entry.Name())
		}
	}
	return names
}

// Files gives the Rego of the named packs and of what they build on. Each path starts with prefix.
func Files(prefix string, names []string) []opa.File {
	return slices.DeleteFunc(withTests(prefix, names), func(file opa.File) bool { return strings.HasSuffix(file.Path, "_test.rego") })
}

func withTests(prefix string, names []string) []opa.File {
	if len(names) == 0 {
		return nil
	}
	folders := append([]string{library}, names...)
	if slices.Contains(names, "pod-security-restricted") {
		folders = append(folders, "pod-security-baseline")
	}
	// Neither the pattern nor the reads can fail: the files are part of the program.
	all, _ := fs.Glob(embedded, "*/*.rego")
	var files []opa.File
	for _, name := range all {
		if slices.Contains(folders, path.Dir(name)) {
			data, _ := embedded.ReadFile(name)
			files = append(files, opa.File{Path: prefix + name, Data: data})
		}
	}
	return files
}
