package manifest

import (
	"bytes"
	"strings"

	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/yamlfile"
)

// RuleSyntax is the rule for a document that should be a Kubernetes object, and isn't one.
const RuleSyntax = "manifest-syntax"

// CheckLists finds the mistakes in a file of manifests that leave no trace in its objects: an object that a stray items key turns into an
// empty list, and a list or a JSON object that has run into the next. The error is a finding. Syntax errors are left to the parser.
func CheckLists(file string, text []byte) error {
	// Most files can have neither mistake, and are spared a second parse.
	if !yamlfile.HasLineStarting(text, "items:", "{") {
		return nil
	}
	parts, _ := yamlfile.Parts(file, text)
	for _, part := range parts {
		root := yamlfile.RootNode(part.Text)
		items, kind := root.At("items"), root.At("kind").Text()
		for _, repeat := range root.DuplicateKeys() {
			if !repeat.SameValue && (repeat.Path == "items" || repeat.Path == "metadata" && bytes.HasPrefix(part.Text, []byte("{"))) {
				return finding.Errorf(RuleSyntax, "%s is set twice, so the objects before it are lost", repeat.Path).
					At(file, part.LinesBefore+repeat.Line).Fix("Put a --- line between the documents, or merge the two keys.")
			}
		}
		if items.IsEmpty() && root.At("metadata", "name").Exists() && !strings.HasSuffix(kind, "List") && (items.IsList() || !root.At("spec").Exists()) {
			return finding.Errorf(RuleSyntax, "an empty items key makes the object an empty list, so it is lost").
				At(file, part.LinesBefore+items.Line()).Fix("Indent items under the field that it belongs to, or remove it.")
		}
	}
	return nil
}
