package kustomize

import (
	"encoding/json"
	"errors"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/sluice-run/sluice/internal/base/redact"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/secret"
	"github.com/sluice-run/sluice/internal/model/yamlfile"
)

var (
	// The library first tries each resource as a file, and puts that error before the real one.
	triedAsFile = regexp.MustCompile(`(accumulating resources: )?accumulation err='accumulating resources from '[^']*': '[^']*' (must resolve to a file|is a folder)': `)
	recursed    = regexp.MustCompile(`^(accumulating resources: |recursed accumulation of path '[^']*': )+`)
	// The library's errors quote whole objects, patches and single values, which may be secret.
	quotedObject = regexp.MustCompile(`(?s)(\{"|map\[|&?\w+\.\w+\{|\[?patch: |from \[|bytes : |\n\s*(apiVersion|data|stringData):).*`)
	quotesRest   = regexp.MustCompile(`(?s)(node contents|following resource|content summary|out of bounds for value|is not a string|invalid literal source|` +
		`invalid type encountered|expect a sequence node but got|must specify a target for patch|(?:^|: )decoding)[:\s].*`)
	quotedConfig   = regexp.MustCompile("(?s) with config: `.*`")
	quotedLiterals = regexp.MustCompile(`(?s)literal sources \[.*`)
	generatorDump  = regexp.MustCompile(`(?s)merging from generator &\{.*?\}: `)
	resourceID     = regexp.MustCompile(`resid\.ResId\{.*?Kind:"([^"]*)".*?Name:"([^"]*)", Namespace:"[^"]*"\}`)
	addedName      = regexp.MustCompile(`[^\s'"]*` + regexp.QuoteMeta(addedPrefix) + `\d+`)
	idInUse        = regexp.MustCompile(`(?s)^.*multiple matches for selector (\S+):` + regexp.QuoteMeta(idCheckField) + `.*`)
	bytesAsNumbers = regexp.MustCompile(`\[\d+( \d+){2,}\]`)
)

// libraryError is an error of the library while it built root. file is the file at fault, if that is known.
type libraryError struct {
	error
	root *kustomization
	file string
}

func (w *walk) toFinding(err error) finding.Finding {
	f, isOwn := errors.AsType[finding.Finding](err)
	if !isOwn {
		f = finding.Errorf(ruleFailed, "%s", w.reword(err.Error())).Fix("Correct the kustomization, or the source's kustomize settings.")
		if cause, ok := errors.AsType[libraryError](err); ok {
			f = w.locate(f, cause)
		}
	}
	f.File = w.labelOf(f.File)
	// Sluice's own messages name the entries of a kustomization, and a literal may have slipped in among those.
	if f.Rule == ruleFailed {
		f.Message = secret.Hide(addedName.ReplaceAllStringFunc(f.Message, w.labelOf), w.secrets())
	}
	if !isOwn {
		f.Message = strings.Join(strings.Fields(f.Message), " ")
	}
	return f
}

// labelOf returns the file that an added file stands for, and any other name as it is.
func (w *walk) labelOf(name string) string {
	if added := w.added[path.Base(name)]; added != nil {
		return added.label
	}
	return name
}

// reword shortens an error of the library, and cuts it off where it starts to quote its input.
func (w *walk) reword(text string) string {
	text = recursed.ReplaceAllString(triedAsFile.ReplaceAllString(text, ""), "")
	text = quotedLiterals.ReplaceAllString(quotedConfig.ReplaceAllString(text, ""), "a generator has a literal that is not KEY=VALUE")
	text = bytesAsNumbers.ReplaceAllString(generatorDump.ReplaceAllString(text, "merging from a generator: "), "…")
	text = idInUse.ReplaceAllString(text, "a chart renders $1, and an object that was included earlier had that name and namespace")
	text = resourceID.ReplaceAllString(text, "$1/$2")
	for _, root := range slices.Sorted(maps.Keys(w.files.mounts)) {
		text = strings.ReplaceAll(text, "/"+root+"/", w.files.mounts[root].prefix())
	}
	text = quotedObject.ReplaceAllString(yamlfile.WithoutValues(text), "…")
	return redact.URLs(quotesRest.ReplaceAllString(text, "$1 …"))
}

// secrets returns what looks secret in the files that the build was given, and all that its secretGenerators read.
func (w *walk) secrets() (found []string) {
	var paths []string
	for _, response := range w.Responses {
		if !response.Absent {
			paths = append(paths, response.Path)
		}
		found = append(found, secret.InFile(response.Path, w.files.round.Files[response.ID])...)
	}
	for _, patch := range w.Edits.Patches {
		var fields any
		_ = json.Unmarshal(patch, &fields) // It came from JSON.
		found = append(found, secret.InValues(fields)...)
	}
	for _, file := range w.secretEnvFiles {
		text, _ := w.files.read(file)
		found = append(found, secret.InEnvFile(text)...)
	}
	// A Secret often has the name of its application too, and the message must still name the file.
	return slices.DeleteFunc(found, func(value string) bool {
		return slices.ContainsFunc(paths, func(path string) bool { return strings.Contains(path, value) })
	})
}
