package diff

import (
	"cmp"
	"slices"
	"strings"

	"github.com/sluice-run/sluice/internal/model/application"
)

// These stand for a name in a change that several clusters, Applications or objects share.
const (
	// Placeholder stands for the cluster's name.
	Placeholder            = "<cluster>"
	applicationPlaceholder = "<application>"
	// elementPlaceholder stands for the Application's name without the cluster's.
	elementPlaceholder = "<element>"
	objectPlaceholder  = "<name>"
)

// CommonName returns the name that the Applications share, with Placeholder if it needs one. It is empty if there is none.
func CommonName(refs []Ref) string {
	for _, name := range []func(application.ID) string{func(id application.ID) string { return id.Name }, GeneralName} {
		if !slices.ContainsFunc(refs, func(ref Ref) bool { return name(ref.id()) != name(refs[0].id()) }) {
			return name(refs[0].id())
		}
	}
	return ""
}

// GeneralName returns an Application's name with its cluster's name replaced by Placeholder.
func GeneralName(id application.ID) string {
	if element, ok := strings.CutSuffix(id.Name, "-"+id.Cluster); ok {
		return element + "-" + Placeholder
	}
	return replaceNames(id.Name, replacement{id.Cluster, Placeholder})
}

// Element returns an Application's name without its cluster's.
func Element(id application.ID) string {
	return cmp.Or(strings.Trim(strings.ReplaceAll(GeneralName(id), Placeholder, ""), "-._"), id.Name)
}

// Spellings returns the ways to write some texts of one Application: as they are, and then with placeholders for more and more
// of its names. Several are needed, because a text may contain a name by chance. Every Application gets them in the same order.
//
// Putting the names back gives the texts again, so Applications that share a spelling differ in nothing but their names.
func Spellings(id application.ID, texts ...string) [][]string {
	cluster, name := replacement{id.Cluster, Placeholder}, replacement{id.Name, applicationPlaceholder}
	ways := [][]replacement{{cluster}, {name}, {name, cluster}}
	if element := Element(id); element != id.Name {
		ways = append(ways, []replacement{{element, elementPlaceholder}}, []replacement{{element, elementPlaceholder}, cluster})
	}
	all := [][]string{texts}
	add := func(spelling []string) (isNew bool) {
		if isNew = !slices.ContainsFunc(all, func(other []string) bool { return slices.Equal(other, spelling) }); isNew {
			all = append(all, spelling)
		}
		return isNew
	}
	var partial [][]string
	for _, way := range ways {
		spelling := make([]string, len(texts))
		for i, text := range texts {
			spelling[i] = replaceNames(text, way...)
		}
		if add(spelling) && !slices.ContainsFunc(texts, hasPlaceholder) {
			partial = append(partial, partlyRestored(spelling, way[0])...)
		}
	}
	for _, spelling := range partial {
		add(spelling)
	}
	return all
}

// partlyRestored returns the ways to put a name back for some of its placeholders, as the Application api needs for "api.api.example.com".
// It returns none if there are too many.
func partlyRestored(texts []string, r replacement) (all [][]string) {
	const maxPlaceholders = 4
	count := 0
	for _, text := range texts {
		count += strings.Count(text, r.placeholder)
	}
	// Each bit of a choice stands for one placeholder.
	for choice := 1; count <= maxPlaceholders && choice < 1<<count-1; choice++ {
		spelling, bits := make([]string, len(texts)), choice
		for i, text := range texts {
			parts := strings.Split(text, r.placeholder)
			spelling[i] = parts[0]
			for _, part := range parts[1:] {
				spelling[i] += []string{r.placeholder, r.name}[bits&1] + part
				bits >>= 1
			}
		}
		all = append(all, spelling)
	}
	return all
}

// hasPlaceholder reports whether a text from the repository could pass for one in which a name was replaced.
func hasPlaceholder(text string) bool {
	return slices.ContainsFunc([]string{Placeholder, applicationPlaceholder, elementPlaceholder, objectPlaceholder}, func(p string) bool { return strings.Contains(text, p) })
}

type replacement struct{ name, placeholder string }

// replaceNames replaces each name wherever it is a whole word in text. Where two start at the same place, the longer wins.
func replaceNames(text string, names ...replacement) string {
	names = slices.DeleteFunc(slices.Clone(names), func(r replacement) bool { return r.name == "" || !strings.Contains(text, r.name) })
	if len(names) == 0 {
		return text
	}
	slices.SortStableFunc(names, func(a, b replacement) int { return len(b.name) - len(a.name) })
	isWord := func(i int) bool {
		return i >= 0 && i < len(text) && (text[i] >= '0' && text[i] <= '9' || text[i]|0x20 >= 'a' && text[i]|0x20 <= 'z' || text[i] >= 0x80)
	}
	var out strings.Builder
	for at := 0; at < len(text); {
		found := -1
		// In JSON, a letter after a backslash is part of an escape.
		if !isWord(at-1) && (at == 0 || text[at-1] != '\\') {
			found = slices.IndexFunc(names, func(r replacement) bool { return strings.HasPrefix(text[at:], r.name) && !isWord(at+len(r.name)) })
		}
		if found < 0 {
			out.WriteByte(text[at])
			at++
		} else {
			out.WriteString(names[found].placeholder)
			at += len(names[found].name)
		}
	}
	return out.String()
}

// Fold puts the items that share a variant into groups. variants has those of each item, the most literal first.
// An item goes by the variant that the most items have. It returns the groups in the order of their first items.
func Fold[V comparable](variants [][]V) (groups []Group[V]) {
	counts := countVariants(variants)
	index := map[V]int{}
	for item, own := range variants {
		// In a tie, MaxFunc returns the first.
		best := slices.MaxFunc(own, func(a, b V) int { return counts[a] - counts[b] })
		if _, exists := index[best]; !exists {
			index[best], groups = len(groups), append(groups, Group[V]{})
		}
		groups[index[best]].Items = append(groups[index[best]].Items, item)
	}
	for i, g := range groups {
		// Other items may have gone to a larger group, so that those left need fewer placeholders.
		members := make([][]V, len(g.Items))
		for j, item := range g.Items {
			members[j] = variants[item]
		}
		shared := countVariants(members)
		groups[i].Shared = slices.MaxFunc(members[0], func(a, b V) int { return shared[a] - shared[b] })
	}
	return groups
}

// Group is the indexes of some items, and the most literal variant that they all have.
type Group[V comparable] struct {
	Shared V
	Items  []int
}

func countVariants[V comparable](variants [][]V) map[V]int {
	counts := map[V]int{}
	for _, own := range variants {
		for _, variant := range own {
			counts[variant]++
		}
	}
	return counts
}
