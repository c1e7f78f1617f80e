package directory

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"path"
	"slices"
	"unicode/utf8"

	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/manifest"
	"github.com/sluice-run/sluice/internal/model/yamlfile"
)

const ruleSyntax = manifest.RuleSyntax

// parse returns the objects in a file. The error is a finding, with severity warning if the file may or may not be a manifest.
func parse(name string, text []byte) (documents []*manifest.Document, err error) {
	isJSON, valid := path.Ext(name) == ".json", 0
	// Argo CD reads each byte that is not UTF-8 as U+FFFD, which does no harm in a comment.
	readable := text
	if !utf8.Valid(text) {
		readable = []byte(string([]rune(string(text))))
	}
	if isJSON {
		documents, err = parseJSON(name, readable)
	} else {
		documents, valid, err = parseYAML(name, readable)
	}
	if err == nil && len(documents)+valid > 0 {
		return documents, cmp.Or(yamlfile.CheckReadable(name, text), manifest.CheckLists(name, readable), checkReplaced(name, text, documents))
	}
	// Some ciphertext is a YAML comment, so a file that parses to nothing is checked too.
	if stray := checkStray(name, text); stray != nil || err == nil {
		return nil, stray
	}
	f, headKeys := finding.From(err, ruleSyntax), countHeadKeys(text)
	switch {
	case valid > 0 || headKeys == 3 || isJSON && !isToolSettings(name) || looksLikeManifest(text):
		return nil, cmp.Or(yamlfile.CheckReadable(name, text), yamlfile.CheckConflicts(name, text), err)
	case headKeys == 2:
		return nil, finding.Warningf("manifest-ignored", "the file is passed over, as in Argo CD: %s", f.Message).At(f.File, f.Line).
			Fix("If the file is a manifest, correct it. Otherwise add it to directory.exclude.")
	}
	return nil, nil
}

// checkReplaced warns if a byte that is not UTF-8 has reached an object.
func checkReplaced(name string, text []byte, documents []*manifest.Document) error {
	if utf8.Valid(text) || !slices.ContainsFunc(documents, func(d *manifest.Document) bool { return bytes.ContainsRune(d.JSON, utf8.RuneError) }) {
		return nil
	}
	line := slices.IndexFunc(bytes.Split(text, []byte("\n")), func(line []byte) bool { return !utf8.Valid(line) }) + 1
	return finding.Warningf(ruleSyntax, "the file is not UTF-8, so some characters are published as U+FFFD, as in Argo CD").At(name, line).Fix("Save the file as UTF-8.")
}

// parseYAML also returns the number of valid documents before the first error.
func parseYAML(name string, text []byte) (documents []*manifest.Document, valid int, err error) {
	parts, splitErr := manifest.Parts(text)
	for _, part := range parts {
		parsed, err := parseObject(part)
		if err != nil {
			return nil, valid, malformed(name, part.Line+max(0, yamlfile.LineOfValue(part.Text, err)-1), err)
		}
		if documents = append(documents, parsed.Documents...); !parsed.IsNull {
			valid++
		}
	}
	if splitErr != nil {
		return nil, valid, malformed(name, 0, splitErr)
	}
	return documents, valid, nil
}

func parseJSON(name string, text []byte) ([]*manifest.Document, error) {
	if !bytes.HasPrefix(bytes.TrimSpace(text), []byte("{")) {
		return nil, malformed(name, 0, errors.New("it is not a JSON object"))
	}
	decoder := json.NewDecoder(bytes.NewReader(text))
	var object json.RawMessage
	err := decoder.Decode(&object)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		// The decoder's message quotes the file, which may contain secrets.
		return nil, malformed(name, 1+bytes.Count(text[:min(int(syntax.Offset), len(text))], []byte("\n")), errors.New("it is not JSON"))
	}
	if err == nil && decoder.More() {
		err = errors.New("a JSON file may hold only one object")
	}
	if err != nil {
		return nil, malformed(name, 0, err)
	}
	parsed, err := parseObject(manifest.Part{Text: object, IsJSON: true})
	if err != nil {
		return nil, malformed(name, 0, err)
	}
	return parsed.Documents, nil
}

// parseObject reads one document, which must have a kind even if it is a list.
func parseObject(part manifest.Part) (manifest.Parsed, error) {
	parsed, err := part.Parse()
	if err == nil && !parsed.IsNull && parsed.Kind == "" {
		err = manifest.ErrNoKind
	}
	return parsed, err
}

// malformed returns the finding for an invalid document that begins on line start, which is 0 if unknown.
func malformed(name string, start int, err error) error {
	line, cause := yamlfile.SplitError(err)
	if start > 0 && line > 0 {
		start += line - 1
	}
	return finding.Errorf(ruleSyntax, "a document is not a Kubernetes object: %s", cause).At(name, start).
		Fix("Correct the document, or add the file to directory.exclude.")
}
