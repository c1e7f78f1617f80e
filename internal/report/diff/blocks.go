package diff

import (
	"slices"
	"strings"

	"github.com/sluice-run/sluice/internal/base/words"
	"github.com/sluice-run/sluice/internal/model/application"
)

// Block is what people read: one Change, or the same change to several objects.
type Block struct {
	Action   Action
	Existing bool
	// Subject names or counts the objects and Applications. Objects and Names list those that it only counts.
	Subject        string
	Objects, Names []string
	Clusters       []string
	Applications   []Ref
	// Lines each start with +, - or a space.
	Lines []string
}

// minObjectsToFold leaves a pair of objects apart, where a list of their names would save nothing.
const minObjectsToFold = 3

// Blocks returns the changes in order, with those that are the same in many objects folded into one.
// Unless everything is true, it leaves out the Existing ones, and checksums that differ from cluster to cluster.
func (d *Diff) Blocks(everything bool) []Block {
	changes := d.Changes
	if !everything {
		changes = foldChecksums(slices.DeleteFunc(slices.Clone(changes), func(c Change) bool { return c.Existing }))
	}
	variants := make([][]blockVariant, len(changes))
	for i, c := range changes {
		if variants[i] = []blockVariant{{alone: i + 1}}; c.Object != nil {
			variants[i] = c.blockVariants()
		}
	}
	byFirst := make([][]Block, len(changes))
	for _, g := range Fold(variants) {
		var members []Change
		for _, i := range g.Items {
			if members = append(members, changes[i]); len(g.Items) < minObjectsToFold {
				byFirst[i] = []Block{newBlock(changes[i : i+1])}
			}
		}
		if len(members) >= minObjectsToFold {
			block := newBlock(members)
			block.Lines = appendLines(nil, "", g.Shared.text)
			byFirst[g.Items[0]] = []Block{block}
		}
	}
	return slices.Concat(byFirst...)
}

// blockVariant is one way to write a Change without its object.
type blockVariant struct {
	action     Action
	existing   bool
	kind, text string
	// alone keeps a change from folding. hasOwnPlaceholder is as in variant.
	alone             int
	hasOwnPlaceholder bool
}

func (c Change) blockVariants() (all []blockVariant) {
	v := blockVariant{action: c.Action, existing: c.Existing, text: strings.Join(c.lines(), "\n")}
	if c.Action == Remove {
		v.kind = c.Object.Kind
	}
	if v.hasOwnPlaceholder = strings.Contains(v.text, objectPlaceholder) || len(c.Applications) == 1 && hasPlaceholder(v.text); v.hasOwnPlaceholder {
		return []blockVariant{v}
	}
	// Only a spelling that is right for all its Applications will do.
	spellings := Spellings(c.Applications[0].id(), v.text)
	for i := 1; i < len(c.Applications) && len(spellings) > 1; i++ {
		others := Spellings(c.Applications[i].id(), v.text)
		spellings = slices.DeleteFunc(spellings, func(s []string) bool {
			return !slices.ContainsFunc(others, func(other []string) bool { return other[0] == s[0] })
		})
	}
	for _, v.text = range append(slices.Concat(spellings...), replaceNames(v.text, replacement{c.Object.Name, objectPlaceholder})) {
		if !slices.Contains(all, v) {
			all = append(all, v)
		}
	}
	return all
}

func newBlock(changes []Change) Block {
	first := changes[0]
	b := Block{Action: first.Action, Existing: first.Existing, Lines: first.lines()}
	var ids []application.ID
	var objects []string
	isOneKind := true
	for _, c := range changes {
		if ids = append(ids, idsOf(c.Applications)...); c.Object == nil {
			continue
		}
		if objects = append(objects, c.Object.label()); c.Object.Kind != first.Object.Kind {
			isOneKind = false
		}
	}
	b.Applications = Refs(ids)
	b.Clusters = clustersOf(b.Applications)
	applications := CommonName(b.Applications)
	if applications == "" {
		applications, b.Names = words.Count(len(b.Applications), "Application"), NamesOf(b.Applications)
	}
	switch objects = slices.Compact(slices.Sorted(slices.Values(objects))); {
	case len(objects) > 1:
		noun := "object"
		if isOneKind {
			noun = first.Object.Kind + " object"
		}
		b.Subject, b.Objects = words.Count(len(objects), noun)+" in "+applications, objects
	case len(objects) == 1:
		b.Subject = objects[0] + " in " + applications
	case b.Names == nil:
		b.Subject = "Application " + applications
	default:
		b.Subject = applications
	}
	return b
}

func (o Object) label() string {
	if o.Namespace == "" {
		return o.Kind + "/" + o.Name
	}
	return o.Kind + "/" + o.Namespace + "/" + o.Name
}

// NamesOf returns the distinct names of the Applications, sorted.
func NamesOf(refs []Ref) (names []string) {
	for _, ref := range refs {
		names = append(names, ref.Name)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// clustersOf takes refs that are sorted.
func clustersOf(refs []Ref) (clusters []string) {
	for _, ref := range refs {
		clusters = append(clusters, ref.Cluster)
	}
	return slices.Compact(clusters)
}
