package yamlfile

import (
	"bytes"
	"errors"
	"regexp"

	"github.com/sluice-run/sluice/internal/model/finding"
)

// Part is one document of a YAML file. LinesBefore is the number of lines that precede it.
type Part struct {
	Text        []byte
	LinesBefore int
}

var separator = regexp.MustCompile(`(?m)^---.*`)

// Parts splits a file at its --- lines. Like kubectl and Helm 4, it allows only a comment after the dashes.
func Parts(file string, text []byte) (parts []Part, err error) {
	start, before := 0, 0
	for _, at := range separator.FindAllIndex(text, -1) {
		parts = append(parts, Part{text[start:at[0]], before})
		before, start = before+bytes.Count(text[start:at[0]], []byte("\n")), at[1]
		if rest := bytes.TrimSpace(text[at[0]+len("---") : at[1]]); len(rest) > 0 && rest[0] != '#' {
			return nil, finding.Errorf(RuleSyntax, "only a comment may follow ---").At(file, before+1).Fix("Move the rest to the next line.")
		}
	}
	return append(parts, Part{text[start:], before}), nil
}

// Map decodes the part like the function Map, but an error's line number counts from the start of the whole file.
func (p Part) Map(file string) (map[string]any, error) {
	values, err := Map(file, p.Text)
	if f, ok := errors.AsType[finding.Finding](err); ok && f.Line > 0 {
		return nil, f.At(file, f.Line+p.LinesBefore)
	}
	return values, err
}
