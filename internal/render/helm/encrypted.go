package helm

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"helm.sh/helm/v3/pkg/strvals"

	"github.com/sluice-run/sluice/internal/model/finding"
)

// Encryption says what a Request's values have from encrypted files.
type Encryption struct {
	// Decrypted is true if some are decrypted, which no finding may then show.
	Decrypted bool
	// Placeholders are the keys that have a placeholder, because their file could not be decrypted. The schema is not applied to them.
	// An empty key is for a file in which not even the keys can be read.
	Placeholders [][]string
}

// ParameterKey returns the key path that a parameter sets, up to its first list.
func ParameterKey(name string) []string {
	values := map[string]any{}
	_ = strvals.ParseIntoString(name+"=", values) // The render reports an invalid name.
	var key []string
	for len(values) == 1 {
		key = slices.AppendSeq(key, maps.Keys(values))
		values, _ = values[key[len(key)-1]].(map[string]any)
	}
	return key
}

// isPlaceholder reports whether a placeholder may be the cause of a violation. prefix is the key path of the chart's values.
func (e *Encryption) isPlaceholder(v violation, prefix []string) bool {
	within := func(key, outer []string) bool { return len(outer) <= len(key) && slices.Equal(key[:len(outer)], outer) }
	return e != nil && slices.ContainsFunc(e.Placeholders, func(key []string) bool {
		isGlobal := len(v.key) > 0 && v.key[0] == "global" && within(key, v.key)
		return len(key) == 0 || strings.HasPrefix(v.problem, failsSchema) && (isGlobal || within(key, slices.Concat(prefix, v.key)))
	})
}

var (
	gotValue      = regexp.MustCompile(`\bgot [-+\d][\d,.e+-]*\d|\bgot \d`)
	templateFault = regexp.MustCompile(`^function "\w+" not defined|^unexpected |^unclosed |^undefined variable|^missing value for|no template "`)
)

// finishEncrypted keeps decrypted values out of a failure's findings, and says whether placeholders may have caused it.
func (j *job) finishEncrypted(result Result) Result {
	if j.Encryption == nil || j.chart == nil {
		return result
	}
	for i, f := range result.Findings {
		if f.Severity != finding.Error {
			continue
		}
		switch {
		case f.Rule == ruleValuesSchema:
			// It quotes no string.
			result.Findings[i].Message = gotValue.ReplaceAllString(f.Message, "got another")
		case f.Rule == ruleTemplate || strings.HasSuffix(f.Rule, "-syntax"):
			result.Inconclusive = result.Inconclusive || len(j.Encryption.Placeholders) > 0 && !j.failsWithAnyValue(f)
			if j.Encryption.Decrypted {
				result.Findings[i].Message = hideCause(f.Message, j.chart.root, "has decrypted values and the error may contain them")
				result.Findings[i].Object, result.Findings[i].Excerpt = "", ""
			}
		}
	}
	for i, e := range result.InlineErrors {
		e.Reported.Message, e.Traced.Message = gotValue.ReplaceAllString(e.Reported.Message, "got another"), gotValue.ReplaceAllString(e.Traced.Message, "got another")
		result.InlineErrors[i] = e
	}
	return result
}

// failsWithAnyValue reports whether a template's error is about the template itself or a missing key, which no placeholder changes.
func (j *job) failsWithAnyValue(f finding.Finding) bool {
	root := j.chart.root
	isMissingKey := strings.Contains(f.Message, "nil pointer evaluating") || inTemplates(`required "`+f.Message, root)
	mayHideKeys := inTemplates("fromYaml", root) || inTemplates("fromJson", root) || slices.ContainsFunc(j.Encryption.Placeholders, func(key []string) bool { return len(key) == 0 })
	return f.Rule == ruleTemplate && (templateFault.MatchString(f.Message) || isMissingKey && !mayHideKeys)
}
