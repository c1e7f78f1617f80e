package kustomize

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	yamlv3 "go.yaml.in/yaml/v3"

	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/yamlfile"
)

// enteredFolder is how the library's errors name each folder on the way to the one that failed.
var enteredFolder = regexp.MustCompile(`(?:recursed accumulation of|couldn't make target for) path '([^']*)'`)

// locate points a finding at the file that caused an error of the library, or else at the kustomization that was being built.
func (w *walk) locate(f finding.Finding, cause libraryError) finding.Finding {
	k, rest := cause.root, cause.Error()
	for _, at := range enteredFolder.FindAllStringSubmatchIndex(cause.Error(), -1) {
		dir, _ := w.files.parsePath(cause.Error()[at[2]:at[3]])
		dir.stage = 0
		k, rest = cmp.Or(w.visited[dir], k), cause.Error()[at[1]:]
	}
	f = f.At(cmp.Or(cause.file, k.file.String()), 0)
	suspects := w.manifestFiles
	if file, isNamed := w.namedFile(k, rest); isNamed {
		f, suspects = f.At(file.String(), 0).Fix("Correct the file."), []repoPath{file}
	} else if c, found := failedChange(w.changesOf(k), rest); found {
		return f.At(c.label, c.line()).Fix("Correct the patch, or the object that it applies to.")
	}
	for _, file := range suspects {
		text, _ := w.files.read(file)
		if line := lineOfYAMLError(text, cause); line > 0 && w.labelOf(file.String()) == file.String() {
			return f.At(file.String(), line).Fix("Correct the YAML at this line.")
		}
	}
	return f
}

// namedFile returns the file of a kustomization that an error names as unreadable or as the source of a faulty object.
func (w *walk) namedFile(k *kustomization, message string) (found repoPath, isNamed bool) {
	names := slices.Concat(k.Crds, k.Configurations)
	for _, e := range slices.Concat(k.resources, k.generators, k.transformers, k.validators) {
		if e.folder == nil && e.chart == nil {
			names = append(names, e.name)
		}
	}
	for _, c := range w.changesOf(k) {
		names = append(names, c.path)
	}
	for name := range w.added {
		names = append(names, name)
	}
	for _, name := range names {
		if name != "" && slices.ContainsFunc([]string{"from '" + name + "'", "[path: " + strconv.Quote(name), "in File: " + name, "path: " + name + "\n"},
			func(mention string) bool { return strings.Contains(message, mention) }) {
			found = k.dir().join(name)
			_, err := w.files.stat(found)
			return found, err == nil || w.added[name] != nil
		}
	}
	return found, false
}

// failedChange returns the first patch whose object, or the path of one of whose operations, an error names.
func failedChange(changes []change, message string) (change, bool) {
	for _, c := range changes {
		if slices.ContainsFunc(c.objects, func(o input) bool {
			return strings.Contains(message, o.kind+".") && strings.Contains(message, "/"+o.name+".")
		}) ||
			slices.ContainsFunc(c.operations, func(o operation) bool { return o.isNamedIn(message) }) {
			return c, true
		}
	}
	return change{}, false
}

// isNamedIn allows for the errors that give only the last key of the path.
func (o operation) isNamedIn(message string) bool {
	lastKey := o.Path[strings.LastIndex(o.Path, "/")+1:]
	return strings.Contains(message, o.Op) && o.Path != "" && (strings.Contains(message, o.Path) || strings.Contains(message, "nonexistent key: "+lastKey))
}

// lineOfYAMLError returns the line at which text has the mistake that cause describes, or 0. The library counts from the start of a document.
func lineOfYAMLError(text []byte, cause error) int {
	for _, part := range documents(text) {
		err := yamlv3.Unmarshal(part.Text, new(any))
		if err == nil {
			continue
		}
		line, reason := yamlfile.SplitError(err)
		reason, _, _ = strings.Cut(reason, " at line ")
		if line > 0 && (strings.Contains(cause.Error(), reason) || strings.Contains(cause.Error(), "unable to parse SM or JSON patch")) {
			return part.LinesBefore + line
		}
		return yamlfile.LineOfValue(text, cause)
	}
	return 0
}
