package directory

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"path"

	yamlv2 "go.yaml.in/yaml/v2"

	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/manifest"
	"github.com/sluice-run/sluice/internal/model/yamlfile"
)

const ruleSyntax = manifest.RuleSyntax

var errNoKind = errors.New("it has no kind")

// parse returns the objects in a file. The error is a finding, with severity warning if the file may or may not be a manifest.
func parse(name string, text []byte) (documents []*manifest.Document, err error) {
	isJSON, valid := path.Ext(name) == ".json", 0
	if isJSON {
		documents, err = parseJSON(name, text)
	} else {
		documents, valid, err = parseYAML(name, text)
	}
	if err == nil && len(documents)+valid > 0 {
		return documents, cmp.Or(yamlfile.CheckReadable(name, text), manifest.CheckLists(name, text))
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

// parseYAML also returns the number of valid documents before the first error.
func parseYAML(name string, text []byte) (documents []*manifest.Document, valid int, err error) {
	texts, err := splitJSON(text)
	if err != nil || len(texts) == 0 {
		if texts, err = manifest.Split(text); err != nil {
			return nil, 0, malformed(name, 0, err)
		}
	}
	// Split drops carriage returns, so drop them here too, or the search for each document's line would fail.
	rest, line := bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n")), 1
	for _, document := range texts {
		if at := bytes.Index(rest, bytes.TrimSuffix(document, []byte("\n"))); at >= 0 {
			rest, line = rest[at:], line+bytes.Count(rest[:at], []byte("\n"))
		}
		more, isEmpty, err := parseObject(document)
		if err != nil {
			return nil, valid, malformed(name, line+max(0, yamlfile.LineOfValue(document, err)-1), err)
		}
		if documents = append(documents, more...); !isEmpty {
			valid++
		}
	}
	return documents, valid, nil
}

// splitJSON splits a stream of JSON objects. It encodes each again, because the YAML parser rejects some valid JSON.
func splitJSON(text []byte) (texts [][]byte, err error) {
	if !bytes.HasPrefix(bytes.TrimSpace(text), []byte("{")) {
		return nil, errors.New("it is not a JSON object")
	}
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	for {
		var value any
		if err := decoder.Decode(&value); errors.Is(err, io.EOF) {
			return texts, nil
		} else if err != nil {
			return nil, err
		}
		document, _ := json.Marshal(value) // It came from JSON.
		texts = append(texts, document)
	}
}

func parseJSON(name string, text []byte) ([]*manifest.Document, error) {
	texts, err := splitJSON(text)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		// The decoder's message quotes the file, which may contain secrets.
		return nil, malformed(name, 1+bytes.Count(text[:min(int(syntax.Offset), len(text))], []byte("\n")), errors.New("it is not JSON"))
	}
	if err == nil && len(texts) > 1 {
		err = errors.New("a JSON file may hold only one object")
	}
	if err != nil {
		return nil, malformed(name, 0, err)
	}
	documents, _, err := parseObject(texts[0])
	if err != nil {
		return nil, malformed(name, 0, err)
	}
	return documents, nil
}

// parseObject reads one document, which must have a kind even if it is a list.
func parseObject(text []byte) (documents []*manifest.Document, isEmpty bool, err error) {
	parsed, err := manifest.Parse(text)
	if err != nil {
		return nil, false, err
	}
	if documents = parsed.Documents; len(documents) == 1 && documents[0].Kind != "" && !bytes.Contains(text, []byte("items")) {
		return documents, false, nil
	}
	var head *struct{ Kind string }
	if err := yamlv2.Unmarshal(text, &head); err != nil || head != nil && head.Kind == "" {
		return nil, false, errNoKind
	}
	return documents, head == nil, nil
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
