package marker

import (
	"cmp"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"
)

// Place is a position in a File. Line counts from 1.
type Place struct {
	File         *File
	Offset, Line int
}

// Result says where a Target was written.
type Result struct {
	// Places hold the value, or a part of it. Those that are not templates come first.
	Places []Place
	// IsComplete is true if the Places account for all of the value.
	IsComplete bool
	// ComputedAt is where the key is written, if the value is not complete. It is nil if that isn't known.
	ComputedAt *Place
	// Unconfirmed have text that is missing from the value, but a marker there changes more than that text.
	Unconfirmed []Place
	// GaveUp is true if the value is not complete, and more renders might have found the rest.
	GaveUp bool
}

func resultOf(target Target, value, key *probe) Result {
	r := Result{Places: placesOf(value.found, target), IsComplete: value.isComplete()}
	if r.IsComplete {
		return r
	}
	if len(key.found) > 0 {
		at := placeOf(key.found[0])
		// YAML has several spellings of a value, such as yes for true.
		if len(r.Places) == 0 && at.spells(target) {
			return Result{Places: []Place{at}, IsComplete: true}
		}
		if lines := at.File.lines; at.Line < len(lines) && !key.found[0].isKey && strings.HasPrefix(strings.TrimSpace(lines[at.Line]), "value:") {
			at.Line++
		}
		r.ComputedAt = &at
	}
	// Many lines that have nothing to do with the value have the same number or boolean, and are needed to render at all.
	r.Unconfirmed = placesOf(slices.DeleteFunc(value.blocking, func(t token) bool {
		return t.format != "" || t.isPart || placeOf(t).isTemplate() || literal.MatchString(t.text) || !value.missing[word.FindString(t.text)]
	}), target)
	r.GaveUp = value.gaveUp
	return r
}

func placeOf(t token) Place { return Place{t.file, t.start, t.file.lineOf(t.start)} }

func (p Place) text() string { return p.File.lines[p.Line-1] }

func (p Place) isTemplate() bool { return strings.Contains(p.text(), "{{") }

// spells reports whether the line sets the target's key to its value, with no template.
func (p Place) spells(target Target) bool {
	var entry map[string]any
	if p.isTemplate() || yaml.Unmarshal([]byte(strings.TrimLeft(p.text(), " -")), &entry) != nil {
		return false
	}
	value := entry[target.Key]
	return value != nil && Text(value) == target.Value
}

// placesOf returns one Place for each line that has tokens, and one for all the lines of a block.
func placesOf(tokens []token, target Target) (places []Place) {
	type fileLine struct {
		file *File
		line int
	}
	isListed := map[fileLine]bool{}
	for _, t := range tokens {
		at := placeOf(t)
		if target.IsBlock {
			at.Line = cmp.Or(at.lineOfKey(target.Key), at.Line)
		}
		isListed[fileLine{at.File, at.Line}], places = true, append(places, at)
	}
	seen := map[fileLine]bool{}
	places = slices.DeleteFunc(places, func(p Place) bool {
		isRepeat := seen[fileLine{p.File, p.Line}]
		seen[fileLine{p.File, p.Line}] = true
		return isRepeat || target.IsBlock && isListed[fileLine{p.File, p.Line - 1}]
	})
	isTemplate := map[bool]int{true: 1}
	slices.SortStableFunc(places, func(a, b Place) int { return isTemplate[a.isTemplate()] - isTemplate[b.isTemplate()] })
	return places
}

// lineOfKey returns the nearest line that sets key and that p is on or nested below, or 0.
func (p Place) lineOfKey(key string) int {
	depth := indentation(p.text()) + 1
	for i, line := range slices.Backward(p.File.lines[:p.Line]) {
		if isBlank(line) || strings.HasPrefix(strings.TrimSpace(line), "{{") || indentation(line) >= depth {
			continue
		}
		if name, _, _ := strings.Cut(line, ":"); strings.Trim(name, ` -"'`) == key {
			return i + 1
		}
		depth = indentation(line)
	}
	return 0
}
