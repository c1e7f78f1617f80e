package kustomize

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	yamlv3 "go.yaml.in/yaml/v3"

	"github.com/sluice-run/sluice/internal/base/redact"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/manifest"
	"github.com/sluice-run/sluice/internal/model/yamlfile"
)

// checkManifests fails if the library would read a file of resources or patches only in part, or would take ciphertext for its content.
func (w *walk) checkManifests(p repoPath) error {
	text, _ := w.files.read(p) // The build reports a file that can't be read.
	name := p.String()
	w.manifestFiles = append(w.manifestFiles, p)
	if _, err := aliasBytes(name, text); err != nil {
		return err
	}
	return cmp.Or(yamlfile.CheckReadable(name, text), yamlfile.CheckConflicts(name, text), checkSeparators(name, text), manifest.CheckLists(name, text))
}

var fileExtension = regexp.MustCompile(`^[\w./-]*\.[a-z]{2,10}\d{0,2}$`)

// checkSecretFiles fails if a secretGenerator's files or envs have an entry KEY=VALUE that names no file. It is probably a literal in the
// wrong list, and the library would print it.
func (w *walk) checkSecretFiles(k *kustomization, index int) error {
	generator := k.SecretGenerator[index]
	for i, entry := range slices.Concat(generator.FileSources, generator.EnvSources) {
		key, name, isPair := strings.Cut(entry, "=")
		if !isPair || isURL(name) || isURL(entry) {
			continue
		}
		field := "files"
		if i >= len(generator.FileSources) {
			field, name, i = "envs", entry, i-len(generator.FileSources)
		} else if fileExtension.MatchString(name) || path.Base(name) == key {
			continue
		}
		target, err := k.resolve(nil, name)
		if err == nil && !isInline(name) {
			if _, err = w.files.stat(target); !errors.Is(err, fs.ErrNotExist) {
				continue
			}
		}
		return k.errorf([]string{"secretGenerator", strconv.Itoa(index), field, strconv.Itoa(i)}, "a secretGenerator has %s=%s under %s, and there is no such file", key, redact.Mask, field).
			Fix("Correct the path, or commit the file. A value belongs under literals.")
	}
	return nil
}

// checkEnvFile fails if a generator would take the lines of ciphertext for variables, or can't read a line.
func (w *walk) checkEnvFile(p repoPath) error {
	text, _ := w.files.read(p) // The build reports a file that can't be read.
	if err := yamlfile.CheckText(p.String(), text); err != nil {
		return err
	}
	// The library would print the line's bytes, and not say which file it is in.
	for i, line := range bytes.Split(text, []byte("\n")) {
		if !utf8.Valid(line) {
			return finding.Errorf(ruleFailed, "the env file is not UTF-8").At(p.String(), i+1).Fix("Save the file as UTF-8.")
		}
	}
	return nil
}

// checkSeparators looks for documents that the library drops. It splits a file at the bytes "\n---", and reads one document of each part.
func checkSeparators(name string, text []byte) error {
	parts := []yamlfile.Part{{Text: text}}
	if isUTF16 := bytes.IndexByte(text, 0) >= 0; !isUTF16 {
		// Other than at a --- line, a document can end only at a ... line, after a JSON object, or after a lone carriage return.
		if !yamlfile.HasLineStarting(text, "...", "{") && bytes.Count(text, []byte("\r")) == bytes.Count(text, []byte("\r\n")) {
			return nil
		}
		parts, _ = yamlfile.Parts(name, text) // The library rejects such a file too.
	}
	for _, part := range parts {
		decoder := yamlv3.NewDecoder(bytes.NewReader(part.Text))
		if decoder.Decode(new(yamlv3.Node)) != nil {
			continue
		}
		for {
			var next yamlv3.Node
			err := decoder.Decode(&next)
			if errors.Is(err, io.EOF) {
				break
			}
			if err != nil {
				next.Line, _ = yamlfile.SplitError(err)
			} else if len(next.Content) == 0 || next.Content[0].Tag == "!!null" {
				continue
			}
			return finding.Errorf(manifest.RuleSyntax, "Kustomize would drop everything after the end of this document").At(name, part.LinesBefore+next.Line).
				Fix("Put a --- line between the documents, and save the file as UTF-8 with LF or CRLF line endings.")
		}
	}
	return nil
}

// checkDropped fails if a kustomization file has a key twice or a second document. The library would ignore one of them, and with it the
// resources that it lists. In a remote base that is a warning, since the file is not the user's to correct.
func (w *walk) checkDropped(k *kustomization, text []byte) error {
	for _, f := range yamlfile.CheckDropped(ruleFailed, k.file.String(), text) {
		if k.file.url == "" {
			return f
		}
		f.Severity = finding.Warning
		w.result.Findings = append(w.result.Findings, f)
	}
	return nil
}
