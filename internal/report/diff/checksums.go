package diff

import (
	"fmt"
	"regexp"
	"slices"

	"github.com/sluice-run/sluice/internal/model/application"
)

// Charts restart Pods by putting a hash of their configuration in an annotation. Each cluster has its own, and none tells a reviewer anything.
var (
	checksumPath  = regexp.MustCompile(`(?i)template\.metadata\.annotations[.\[][^ ]*(checksum|hash)`)
	checksumValue = regexp.MustCompile(`^"[0-9a-f]{32,128}"$`)
)

func (f Field) isChecksum() bool {
	return checksumValue.Match(f.Before) && checksumValue.Match(f.After) && checksumPath.MatchString(f.Path)
}

// foldChecksums makes one field, without values, of each checksum that several changes give different values. It doesn't alter its argument.
func foldChecksums(changes []Change) []Change {
	type checksum struct {
		object Object
		path   string
	}
	counts, affected := map[checksum]int{}, map[checksum][]application.ID{}
	for _, c := range changes {
		for _, f := range c.Fields {
			if key := (checksum{*c.Object, f.Path}); f.isChecksum() {
				counts[key]++
				affected[key] = append(affected[key], idsOf(c.Applications)...)
			}
		}
	}
	var folded []Change
	places := map[string]int{}
	add := func(c Change) {
		place := fmt.Sprintf("%q %q", *c.Object, c.Applications)
		if i, exists := places[place]; exists {
			folded[i].Fields = slices.Concat(folded[i].Fields, c.Fields)
		} else if len(c.Fields) > 0 {
			places[place], folded = len(folded), append(folded, c)
		}
	}
	for _, c := range changes {
		if len(c.Fields) == 0 {
			folded = append(folded, c)
			continue
		}
		isFolded := func(f Field) bool { return f.isChecksum() && counts[checksum{*c.Object, f.Path}] > 1 }
		rest := c
		rest.Fields = slices.DeleteFunc(slices.Clone(c.Fields), isFolded)
		add(rest)
		for _, f := range c.Fields {
			if key := (checksum{*c.Object, f.Path}); isFolded(f) && affected[key] != nil {
				add(Change{Action: Edit, Object: c.Object, Applications: Refs(affected[key]), Fields: []Field{{Path: f.Path + " (changes, to various checksums)"}}})
				delete(affected, key)
			}
		}
	}
	return folded
}
