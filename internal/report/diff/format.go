package diff

import (
	"fmt"
	"slices"
	"strings"

	"github.com/sluice-run/sluice/internal/base/words"
	"github.com/sluice-run/sluice/internal/model/application"
)

// lines formats the change as diff lines. Each starts with +, - or a space.
func (c Change) lines() (lines []string) {
	mark := map[Action]string{Remove: "- ", Add: "+ "}[c.Action]
	for _, label := range c.Objects {
		lines = append(lines, mark+label)
	}
	lines = appendLines(lines, mark, c.Manifest)
	for _, f := range c.Fields {
		if f.Uncertain {
			f.Path += " (may have changed)"
		}
		lines = appendLines(lines, "  ", f.Path)
		for line := range strings.Lines(f.Patch) {
			lines = appendLines(lines, strings.Replace(line[:1], `\`, " ", 1)+"   ", line[1:])
		}
		if len(f.Before) > 0 {
			lines = appendLines(lines, "-   ", asYAML(string(f.Before)))
		}
		if len(f.After) > 0 {
			lines = appendLines(lines, "+   ", asYAML(string(f.After)))
		}
	}
	return lines
}

func appendLines(lines []string, prefix, text string) []string {
	for line := range strings.Lines(text) {
		lines = append(lines, prefix+strings.TrimSuffix(line, "\n"))
	}
	return lines
}

// Summary describes the change under review in one sentence, which ends in Base.
func (d *Diff) Summary() string {
	var ids []application.ID
	blocks, removals := d.Blocks(false), 0
	for _, b := range blocks {
		if ids = append(ids, idsOf(b.Applications)...); b.Action == Remove {
			removals++
		}
	}
	switch {
	case len(blocks) > 0:
	case len(d.Blocked)+len(d.BlockedFiles) > 0:
		return "Existing errors hide what changes against " + d.Base
	case len(d.Unchecked) > 0:
		return "No changes, apart from what is held or not checked, against " + d.Base
	case len(d.HeldBefore)+len(d.Held) > 0:
		return "No changes, apart from what is held, against " + d.Base
	default:
		return "No changes against " + d.Base
	}
	count, refs := words.Count(len(blocks), "change"), Refs(ids)
	if removals > 0 {
		count += " (" + words.Count(removals, "removal") + ")"
	}
	return fmt.Sprintf("%s to %s on %s, against %s", count, words.Count(len(refs), "Application"), words.Count(len(clustersOf(refs)), "cluster"), d.Base)
}

// Note is a titled list of Applications or clusters.
type Note struct {
	Title string   `json:"title"`
	Names []string `json:"names"`
	// IsUrgent is true if the reviewer must see it before the changes.
	IsUrgent bool `json:"-"`
}

// Notes lists the Applications and clusters that won't be updated or can't be compared.
func (d *Diff) Notes() (notes []Note) {
	var pinned []string
	for _, pin := range d.Pinned {
		name := pin.Cluster
		if pin.Application != "" {
			name = refNames([]Ref{{pin.Application, pin.Cluster}})[0]
		}
		pinned = append(pinned, name+" ("+pin.Revision+")")
	}
	isOld := map[Ref]bool{}
	for _, ref := range slices.Concat(d.Blocked, d.HeldBefore) {
		isOld[ref] = true
	}
	others := func(refs []Ref) []string {
		return refNames(slices.DeleteFunc(slices.Clone(refs), func(ref Ref) bool { return isOld[ref] }))
	}
	notes = []Note{
		{Title: "Changed, but held by existing errors, so the change won't go out", Names: append(refNames(d.Blocked), d.BlockedFiles...), IsUrgent: true},
		{Title: "Held by errors, so they keep what they last published", Names: others(d.Held)},
		{Title: "Held by existing errors, so no change to them goes out", Names: refNames(d.HeldBefore)},
		{Title: "Failed to list their Applications, so those are not checked", Names: d.Unchecked},
		{Title: "Not compared, because they fail at the base", Names: others(d.Unknown)},
		{Title: "Not compared, because they don't render without the SOPS key", Names: refNames(d.Unread)},
		{Title: "Pinned, so they don't get this change", Names: pinned},
	}
	return slices.DeleteFunc(notes, func(n Note) bool { return len(n.Names) == 0 })
}

func refNames(refs []Ref) (names []string) {
	for _, ref := range refs {
		switch {
		case ref.Name == "":
			names = append(names, "all of "+ref.Cluster)
		case strings.Contains(ref.Name, ref.Cluster):
			names = append(names, ref.Name)
		default:
			names = append(names, ref.Name+" on "+ref.Cluster)
		}
	}
	return names
}
