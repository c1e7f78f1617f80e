package yamlfile

import "github.com/sluice-run/sluice/internal/model/finding"

const (
	// Once parsed, a document can take a hundred times its size.
	maxDocument = 16 << 20
	// Each level indents every line below it, so depth multiplies the size of what is published.
	maxDepth = 256
)

// CheckLimits refuses a document that is too large, or that aliases would make so. Call it before decoding. The error is a finding.
func CheckLimits(file string, text []byte) error {
	if len(text) > maxDocument {
		return finding.Errorf(RuleSyntax, "a YAML document is over the limit of %d MiB", maxDocument>>20).At(file, 0).Fix("Split it.")
	}
	return CheckAliases(file, text)
}

// CheckDepth refuses a decoded value that nests too deeply. The error is a finding.
func CheckDepth(file string, value any) error {
	if fits(value, maxDepth) {
		return nil
	}
	return finding.Errorf(RuleSyntax, "maps and lists nest deeper than the limit of %d levels", maxDepth).At(file, 0).Fix("Flatten it.")
}

func fits(value any, levels int) bool {
	switch value := value.(type) {
	case map[string]any:
		for _, item := range value {
			if levels == 0 || !fits(item, levels-1) {
				return false
			}
		}
	case []any:
		for _, item := range value {
			if levels == 0 || !fits(item, levels-1) {
				return false
			}
		}
	}
	return true
}
