package kustomize

import (
	"regexp"
	"strings"

	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/resid"
	"sigs.k8s.io/kustomize/kyaml/utils"
)

// maxCopies limits how often one field may come to contain what the object had at first. Copying a field into itself doubles that.
const maxCopies = 1000

// fieldCopy is a JSON patch's copy or move, or one target of a replacement.
type fieldCopy struct{ from, to fieldPattern }

// fieldPattern is a kind, a name and the steps of a path, each followed by a line break. A star stands for any one.
type fieldPattern string

var (
	isLiteral  = regexp.MustCompile(`^[\w.:-]+$`)
	isListItem = regexp.MustCompile(`^(\d+|-|\[.*\])$`)
)

func newFieldPattern(id resid.ResId, path []string) fieldPattern {
	var pattern strings.Builder
	for i, step := range append([]string{id.Kind, id.Name}, path...) {
		if i < 2 && !isLiteral.MatchString(step) || i >= 2 && isListItem.MatchString(step) {
			step = "*"
		}
		pattern.WriteString(step + "\n")
	}
	return fieldPattern(pattern.String())
}

// overlaps reports whether one of two fields may be, or contain, the other. isInside is true if other is then a part of p.
func (p fieldPattern) overlaps(other fieldPattern) (overlaps, isInside bool) {
	a, b := string(p), string(other)
	for a != "" && b != "" {
		var stepA, stepB string
		stepA, a, _ = strings.Cut(a, "\n")
		stepB, b, _ = strings.Cut(b, "\n")
		if stepA != stepB && stepA != "*" && stepB != "*" {
			return false, false
		}
	}
	return true, b != ""
}

func (o operation) copies(target *types.Selector) []fieldCopy {
	if o.Op != "copy" && o.Op != "move" || target == nil {
		return nil
	}
	pattern := func(pointer string) fieldPattern {
		return newFieldPattern(target.ResId, strings.Split(pointer, "/")[1:])
	}
	return []fieldCopy{{pattern(o.From), pattern(o.Path)}}
}

func replacementCopies(r types.Replacement) (all []fieldCopy) {
	// With a delimiter, a replacement reads or writes a part of the field.
	pattern := func(id resid.ResId, path string, options *types.FieldOptions) fieldPattern {
		if path == "" {
			path = types.DefaultReplacementFieldPath
		}
		if options != nil && options.Delimiter != "" {
			path += ".*"
		}
		return newFieldPattern(id, utils.SmarterPathSplitter(path, "."))
	}
	for _, target := range r.Targets {
		if r.Source == nil || target == nil || target.Select == nil {
			continue
		}
		for i := range max(1, len(target.FieldPaths)) {
			path := ""
			if i < len(target.FieldPaths) {
				path = target.FieldPaths[i]
			}
			all = append(all, fieldCopy{pattern(r.Source.ResId, r.Source.FieldPath, r.Source.Options), pattern(target.Select.ResId, path, target.Options)})
		}
	}
	return all
}

// copyCounts estimates, for each field that was copied to, how many copies of the original objects' parts it holds.
type copyCounts map[fieldPattern]copyCount

// copyCount has the largest count that was copied to a field, and the sum of all, because a list keeps each.
type copyCount struct{ largest, sum int }

// add records a copy, and reports whether it stays within maxCopies.
func (counts copyCounts) add(c fieldCopy) bool {
	own, inside := 1, 0
	for field, count := range counts {
		if overlaps, isInside := c.from.overlaps(field); isInside {
			inside += count.sum
		} else if overlaps {
			own = max(own, count.largest)
		}
	}
	counts[c.to] = copyCount{max(counts[c.to].largest, own+inside), counts[c.to].sum + own + inside}
	return own+inside <= maxCopies
}

// include adds the counts of a base. Its objects are others than those counted so far, so the counts don't add up.
func (counts copyCounts) include(base copyCounts) {
	for field, count := range base {
		counts[field] = copyCount{max(counts[field].largest, count.largest), max(counts[field].sum, count.sum)}
	}
}
