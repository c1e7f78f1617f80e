package scaffold

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2/hclwrite"
	"github.com/zclconf/go-cty/cty"

	"github.com/sluice-run/sluice/internal/model/waiver"
	"github.com/sluice-run/sluice/internal/report"
)

// Terms are the settings that all the generated waivers share.
type Terms struct {
	Reason, Expires string
	// OmitSecrets is true if the waivers leave Secrets off the branch, instead of allowing them on it.
	OmitSecrets bool
}

// Waivers returns waiver blocks that match exactly these findings. They have no line numbers, so they survive edits to the files.
func Waivers(findings []report.Finding, fleet []report.Application, terms Terms) []string {
	blocks := map[string]bool{}
	for _, f := range findings {
		file := hclwrite.NewEmptyFile()
		body := file.Body().AppendNewBlock("waiver", nil).Body()
		setText := func(name, value string) {
			if value != "" {
				body.SetAttributeValue(name, cty.StringVal(strings.ToValidUTF8(value, "*")))
			}
		}
		setList := func(name string, values ...string) {
			var items []cty.Value
			for _, value := range values {
				items = append(items, cty.StringVal(patternFor(value)))
			}
			if len(values) > 0 && values[0] != "" {
				body.SetAttributeValue(name, cty.ListVal(items))
			}
		}
		setText("rule", f.Rule)
		if setList("applications", applications(f, fleet)...); len(f.Applications) == 0 {
			setList("clusters", f.Clusters...)
		}
		if setList("objects", clusterPatterns(f.Objects, f.Clusters)...); len(f.Objects) == 0 {
			setList("files", f.File)
		}
		if f.Rule != waiver.RuleSecret {
			setText("message", patternFor(f.Message))
		} else if terms.OmitSecrets {
			body.SetAttributeValue("omit", cty.True)
		}
		setText("reason", terms.Reason)
		setText("expires", terms.Expires)
		blocks[string(hclwrite.Format(file.Bytes()))] = true
	}
	return slices.Sorted(maps.Keys(blocks))
}

var (
	// A report leaves out the credentials and the query of a URL.
	url = regexp.MustCompile(`(://)([^\s"']+)`)
	// unwritable is what stands for invalid UTF-8, or the start of what HCL takes for an escaped ${ or %{. A mask is a pattern already.
	unwritable = regexp.MustCompile(`\x{FFFD}+|[$%]+([$%]\{)`)
)

// patternFor returns a pattern that matches the text of a finding, given that text as a report has it.
func patternFor(text string) string {
	return unwritable.ReplaceAllString(url.ReplaceAllString(strings.ToValidUTF8(text, "*"), "$1*$2*"), "*$1")
}

// applications returns the names of the Applications that f affects. It uses patterns if they match no other Application.
func applications(f report.Finding, fleet []report.Application) []string {
	patterns := clusterPatterns(f.Applications, f.Clusters)
	for _, pattern := range patterns {
		prefix, suffix, isPattern := strings.Cut(pattern, "*")
		if isPattern && slices.ContainsFunc(fleet, func(a report.Application) bool {
			_, isAffected := slices.BinarySearch(f.Applications, a.Name)
			return !isAffected && strings.HasPrefix(a.Name, prefix) && strings.HasSuffix(a.Name, suffix)
		}) {
			return f.Applications
		}
	}
	return patterns
}

// clusterPatterns replaces names that differ only in the cluster's name with one pattern.
func clusterPatterns(names, clusters []string) (patterns []string) {
	groups := map[string][]string{}
	for _, name := range names {
		pattern, longest := name, 0
		for _, cluster := range clusters {
			if at := strings.LastIndex(name, "-"+cluster); at >= 0 && len(cluster) > longest {
				pattern, longest = name[:at+1]+"*"+name[at+1+len(cluster):], len(cluster)
			}
		}
		groups[pattern] = append(groups[pattern], name)
	}
	for pattern, group := range groups {
		if len(group) == 1 {
			pattern = group[0]
		}
		patterns = append(patterns, pattern)
	}
	slices.Sort(patterns)
	return patterns
}
