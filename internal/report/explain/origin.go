package explain

import (
	"fmt"
	"slices"
	"strings"

	"github.com/sluice-run/sluice/internal/base/words"
)

// Origin says where an inline value or a parameter was written, before parents and generators put it in the Application.
// Users depend on its JSON fields: add new ones, but never change one.
type Origin struct {
	// Lines have the value, or a part of it. A change to each was seen to reach the Application.
	Lines []Position `json:"lines"`
	// Complete is true if Lines account for all of the value.
	Complete bool `json:"complete"`
	// ComputedAt is the line that sets the key, if the value is not Complete.
	ComputedAt *Position `json:"computed_at,omitempty"`
	// Unconfirmed have the text that Lines lack, but a change to one of them does more than change the value.
	Unconfirmed []Position `json:"unconfirmed,omitempty"`
	// Unknown says why the value is not Complete, unless it is because a template computes it.
	Unknown string `json:"unknown,omitempty"`
	// Through names the Application's ApplicationSets and parents as Kind/name, nearest first, as far as the value came.
	Through []string `json:"through,omitempty"`
}

// Position is a line of a file. Revision is empty if the file was read at the run's revision.
type Position struct {
	File     string `json:"file"`
	Line     int    `json:"line"`
	Revision string `json:"revision,omitempty"`
	Commit   string `json:"commit,omitempty"`
}

func (p Position) String() string {
	return Location{Role: ValuesFile, File: p.File, Line: p.Line, Revision: p.Revision}.String()
}

// Inline returns the Assignments of settings that are in the Application's own manifest, for the caller to set their Origin.
func Inline(settings []Setting) (inline []*Assignment) {
	for i := range settings {
		inline = append(inline, &settings[i].Assignment)
		for j := range settings[i].Overrides {
			inline = append(inline, &settings[i].Overrides[j])
		}
	}
	return slices.DeleteFunc(inline, func(a *Assignment) bool { return a.InlineKey == nil })
}

// SetOrigin also fills in the Line, if the value is written in the file that declares the Application.
func (a *Assignment) SetOrigin(origin Origin) {
	if a.Origin = &origin; len(origin.Lines) > 0 && origin.Lines[0].File == a.File && origin.Lines[0].Revision == a.Revision {
		a.Line = origin.Lines[0].Line
	}
}

// describe says where the value was set. Lists of more than limit lines are shortened.
func (a Assignment) describe(limit int) string {
	o := a.Origin
	if o == nil {
		return a.String()
	}
	list := func(positions []Position) string {
		var names []string
		for _, p := range positions {
			names = append(names, p.String())
		}
		return words.ShortList(names, limit)
	}
	clauses, rest := []string{string(a.Role)}, ""
	if lines := slices.DeleteFunc(slices.Clone(o.Lines), func(p Position) bool { return o.ComputedAt != nil && p == *o.ComputedAt }); len(lines) > 0 {
		clauses, rest = append(clauses, "from "+list(lines)), "the rest "
	}
	if o.ComputedAt != nil {
		clauses = append(clauses, fmt.Sprintf("%scomputed at %s", rest, o.ComputedAt))
	} else if len(o.Lines) == 0 {
		clauses = []string{a.String()}
	}
	if len(o.Unconfirmed) > 0 {
		clauses = append(clauses, "perhaps from "+list(o.Unconfirmed)+" (unconfirmed)")
	}
	if len(o.Through) > 0 {
		clauses = append(clauses, "through "+strings.Join(o.Through, " and "))
	}
	if o.Unknown == "" {
		return strings.Join(clauses, ", ")
	}
	if rest != "" {
		rest = "of the rest "
	}
	return fmt.Sprintf("%s; the origin %sis unknown, because %s", strings.Join(clauses, ", "), rest, o.Unknown)
}
