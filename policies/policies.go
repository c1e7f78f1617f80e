// Package policies embeds the built-in policy packs that a policy task can turn on. Each pack is one folder of Rego.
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

// Files returns the Rego files of the named packs and their dependencies, without tests. Each path starts with prefix.
func Files(prefix string, names []string) []opa.File {
	return slices.DeleteFunc(filesWithTests(prefix, names), func(file opa.File) bool { return strings.HasSuffix(file.Path, "_test.rego") })
}

func filesWithTests(prefix string, names []string) []opa.File {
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
