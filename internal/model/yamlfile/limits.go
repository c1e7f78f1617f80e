package yamlfile

import "github.com/sluice-run/sluice/internal/model/finding"

const (
	// A parsed document can need a hundred times more memory than its text.
	maxDocumentBytes = 16 << 20
	// Each level of nesting indents every line below it, so depth multiplies the size of the published file.
	maxDepth = 256
)

// CheckLimits fails if a document is too large, before or after its aliases are expanded. Call it before decoding. The error is a finding.
func CheckLimits(file string, text []byte) error {
	if len(text) > maxDocumentBytes {
		return finding.Errorf(RuleSyntax, "a YAML document is over the limit of %d MiB", maxDocumentBytes>>20).At(file, 0).Fix("Split it into smaller documents.")
	}
	return CheckAliases(file, text)
}

// CheckDepth fails if a decoded value is nested too deeply. The error is a finding.
func CheckDepth(file string, value any) error {
	if withinDepth(value, maxDepth) {
		return nil
	}
	return finding.Errorf(RuleSyntax, "maps and lists nest deeper than the limit of %d levels", maxDepth).At(file, 0).Fix("Reduce the nesting.")
}

func withinDepth(value any, levels int) bool {
	switch value := value.(type) {
	case map[string]any:
		for _, item := range value {
			if levels == 0 || !withinDepth(item, levels-1) {
				return false
			}
		}
	case []any:
		for _, item := range value {
			if levels == 0 || !withinDepth(item, levels-1) {
				return false
			}
		}
	}
	return true
}
