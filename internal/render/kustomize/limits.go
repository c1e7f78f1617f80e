package kustomize

import (
	"bytes"
	"errors"
	"regexp"
	"slices"

	yamlv3 "go.yaml.in/yaml/v3"

	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/yamlfile"
)

// The library can't be interrupted, and has no limits of its own. So whatever could grow without bound is measured before it runs.

// documentStart matches a --- line up to where a document may start.
var documentStart = regexp.MustCompile(`(?m)^---(?:[ \t\r]|#.*|$)`)

// documents splits text wherever one of the library's parsers would. Unlike yamlfile.Parts, it allows a document on the --- line.
func documents(text []byte) (parts []yamlfile.Part) {
	start, linesBefore := 0, 0
	for _, at := range documentStart.FindAllIndex(text, -1) {
		parts = append(parts, yamlfile.Part{Text: text[start:at[0]], LinesBefore: linesBefore})
		start, linesBefore = at[1], linesBefore+bytes.Count(text[start:at[1]], []byte("\n"))
	}
	return append(parts, yamlfile.Part{Text: text[start:], LinesBefore: linesBefore})
}

func mayHaveAliases(text []byte) bool {
	return bytes.IndexByte(text, '&') >= 0 && bytes.IndexByte(text, '*') >= 0
}

// aliasBytes returns how much aliases add to a file. It fails if the library would expand them until it runs out of stack or memory.
func aliasBytes(name string, text []byte) (total int, _ error) {
	if !mayHaveAliases(text) {
		return 0, nil
	}
	parts := documents(text)
	for _, part := range parts {
		added, err := yamlfile.AliasBytes(name, part.Text)
		if f, isBad := errors.AsType[finding.Finding](errors.Join(yamlfile.CheckSize(name, part.Text), err)); isBad {
			return 0, f.At(name, part.LinesBefore+f.Line)
		}
		if total += added; total > yamlfile.MaxAliasBytes {
			return 0, tooManyAliases().At(name, part.LinesBefore+1)
		}
	}
	// A first document may need the directives before its --- line.
	if yamlfile.HasLineStarting(text, "%") {
		return total, yamlfile.CheckLimits(name, text)
	}
	return total, nil
}

func tooManyAliases() finding.Finding {
	return finding.Errorf(yamlfile.RuleSyntax, "the aliases of the kustomization's files together expand to more than the limit of %d MiB", yamlfile.MaxAliasBytes>>20).
		Fix("Look for aliases of aliases: each level multiplies the size.")
}

// checkInline is aliasBytes for YAML in a string of a kustomization's field.
func (k *kustomization) checkInline(field, text string) error {
	added, err := aliasBytes("", []byte(text))
	if k.aliasBytes += added; err == nil && k.aliasBytes > yamlfile.MaxAliasBytes {
		err = tooManyAliases()
	}
	if f, isBad := errors.AsType[finding.Finding](err); isBad {
		return f.At(k.file.String(), k.rootNode().At(field).Line())
	}
	return nil
}

var hexEscape = regexp.MustCompile(`\\[xuU]`)

// checkAliasesInStrings is aliasBytes for the YAML in a file's strings, to any depth. Plugins and replacements parse those.
func checkAliasesInStrings(name string, text []byte) error {
	// An escape sequence may stand for & or *.
	if !mayHaveAliases(text) && !hexEscape.Match(text) {
		return nil
	}
	for _, value := range assignedValues(text) {
		if f, isBad := errors.AsType[finding.Finding](yamlfile.CheckAliases(name, value)); isBad {
			return f.At(name, 0)
		}
	}
	for _, part := range documents(text) {
		var root yamlv3.Node
		_ = yamlv3.Unmarshal(part.Text, &root) // What isn't YAML has no strings.
		for _, node := range scalars(nil, &root) {
			_, err := aliasBytes(name, []byte(node.Value))
			if err == nil && len(node.Value) < len(text) {
				err = checkAliasesInStrings(name, []byte(node.Value))
			}
			if f, isBad := errors.AsType[finding.Finding](err); isBad {
				return f.At(name, part.LinesBefore+node.Line)
			}
		}
	}
	return nil
}

// assignedValues returns the values that text has if it is a generator's literal or env file.
func assignedValues(text []byte) (values [][]byte) {
	for _, assignment := range slices.AppendSeq([][]byte{text}, bytes.Lines(text)) {
		if _, value, isPair := bytes.Cut(assignment, []byte("=")); isPair && mayHaveAliases(value) {
			values = append(values, bytes.Trim(value, `"'`))
		}
	}
	return values
}

func scalars(found []*yamlv3.Node, node *yamlv3.Node) []*yamlv3.Node {
	if node.Kind == yamlv3.ScalarNode {
		return append(found, node)
	}
	for _, child := range node.Content {
		found = scalars(found, child)
	}
	return found
}

// The limits on what a build adds by including a folder or file more than once. Kustomize's time grows with the square of the objects.
const (
	maxRepeats     = 10_000
	maxRepeatBytes = 64 << 20
)

// usage measures a build against the limits.
type usage struct {
	aliasBytes, repeats, repeatBytes int
}

// add counts one reading of a file, which has some number of objects or is a kustomization.
func (u *usage) add(label string, size, aliasBytes, objects int, isRepeat bool) error {
	if u.aliasBytes += aliasBytes; u.aliasBytes > yamlfile.MaxAliasBytes {
		return tooManyAliases().At(label, 0)
	}
	if isRepeat {
		u.repeats, u.repeatBytes = u.repeats+objects, u.repeatBytes+size
	}
	if u.repeats > maxRepeats || u.repeatBytes > maxRepeatBytes {
		return finding.Errorf(ruleFailed, "including the same bases again and again adds more than the limit of %d objects and kustomizations, or of %d MiB", maxRepeats, maxRepeatBytes>>20).
			At(label, 0).Fix("Look for bases that include another base twice: each level multiplies the size. Or split the Application.")
	}
	return nil
}
