package diff

import (
	"fmt"
	"slices"
	"strings"

	"github.com/sluice-run/sluice/internal/base/words"
	"github.com/sluice-run/sluice/internal/model/application"
)

// Subject names the object or Application that changes.
func (c Change) Subject() string {
	if c.Application == severalApplications {
		c.Application = words.Count(len(c.Applications), "Application")
	}
	switch {
	case c.Object == nil:
		return "Application " + c.Application
	case c.Object.Namespace == "":
		return fmt.Sprintf("%s/%s in %s", c.Object.Kind, c.Object.Name, c.Application)
	}
	return fmt.Sprintf("%s/%s/%s in %s", c.Object.Kind, c.Object.Namespace, c.Object.Name, c.Application)
}

// Names lists the Applications if Subject shows only their number, and otherwise returns nil.
func (c Change) Names() []string {
	if c.Application != severalApplications {
		return nil
	}
	var names []string
	for _, ref := range c.Applications {
		names = append(names, ref.Name)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// Lines formats the change as diff lines. Each starts with +, - or a space.
func (c Change) Lines() (lines []string) {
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

// Summary describes the whole diff in one sentence.
func (d *Diff) Summary() string {
	if len(d.Changes) == 0 {
		return "No changes against " + d.Base
	}
	ids := d.Touched()
	clusters := slices.CompactFunc(slices.Clone(ids), func(a, b application.ID) bool { return a.Cluster == b.Cluster })
	count := words.Count(len(d.Changes), "change")
	if removals := slices.IndexFunc(append(slices.Clone(d.Changes), Change{}), func(c Change) bool { return c.Action != Remove }); removals > 0 {
		count += " (" + words.Count(removals, "removal") + ")"
	}
	return fmt.Sprintf("%s to %s on %s, against %s", count, words.Count(len(ids), "Application"), words.Count(len(clusters), "cluster"), d.Base)
}

// Note is a titled list of Applications or clusters.
type Note struct {
	Title string   `json:"title"`
	Names []string `json:"names"`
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
	notes = []Note{
		{"Held by errors, so they keep what they last published", refNames(d.Held)},
		{"Not compared, because they fail at the base", refNames(d.Unknown)},
		{"Not compared, because they don't render without the SOPS key", refNames(d.Unread)},
		{"Pinned, so they don't get this change", pinned},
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
