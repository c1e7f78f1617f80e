package volatile

import (
	"slices"
	"strings"

	"github.com/sluice-run/sluice/internal/model/manifest"
)

// Carry returns objects with their random parts as they stand in published, wherever marks show that nothing
// else about a part has changed. It also returns the published fields that it had to give a new random value.
func Carry(fields []Field, objects, published []manifest.Object, marks []Mark) (carried []manifest.Object, renewed []Field) {
	c := &carrier{}
	carried, contents := slices.Clone(objects), make([]map[string]any, len(objects))
	// What is rendered under its published name can't be the earlier self of a randomly named object.
	unclaimed := slices.DeleteFunc(slices.Clone(published), func(old manifest.Object) bool { return slices.ContainsFunc(objects, sameName(old)) })
	for i, object := range objects {
		own := distinct(slices.DeleteFunc(slices.Clone(fields), func(f Field) bool { return f.Template != object.File || !f.In(object.Document) }))
		if len(own) == 0 {
			continue
		}
		var old map[string]any
		if at := slices.IndexFunc(published, sameName(object)); at >= 0 {
			old = contentOf(published[at].Document)
		} else if at := slices.IndexFunc(unclaimed, func(old manifest.Object) bool { return own[0].In(old.Document) }); at >= 0 {
			old, unclaimed = contentOf(unclaimed[at].Document), slices.Delete(unclaimed, at, at+1)
		}
		contents[i] = contentOf(object.Document)
		known := slices.Clone(marks)
		if len(marks) == 0 {
			known = guessMarks(own, contents[i], old)
		}
		c.object(own, contents[i], old, known)
	}
	renewed = c.finish()
	for i, content := range contents {
		if document, err := manifest.New(content); content != nil && err == nil {
			carried[i].Document = document
		}
	}
	return carried, renewed
}

func sameName(a manifest.Object) func(manifest.Object) bool {
	return func(b manifest.Object) bool {
		return a.Kind == b.Kind && a.Group() == b.Group() && a.Namespace == b.Namespace && a.Name == b.Name
	}
}

type carrier struct {
	// swaps are pairs of a fresh random text and the published one that took its place.
	swaps   []string
	pending []pending
}

// pending is a field with lines that have nothing published to take their place.
type pending struct {
	Field
	text         text
	set          func(any)
	fresh        []int
	wasPublished bool
}

func (c *carrier) object(fields []Field, content, old map[string]any, marks []Mark) {
	// take uses up the first mark that suits, and returns the value that it marks.
	take := func(f Field, suits func(Mark) bool) (mark Mark, value any, found bool) {
		at := slices.IndexFunc(marks, func(m Mark) bool { return m.fits(f) && suits(m) })
		if at < 0 {
			return Mark{}, nil, false
		}
		mark = marks[at]
		marks = slices.Delete(marks, at, at+1)
		value, set := locate(old, mark.Path)
		return mark, value, set != nil
	}
	var edited []Field
	for _, f := range fields {
		value, set := locate(content, f.Path)
		if set == nil {
			continue
		}
		if _, was, unchanged := take(f, func(m Mark) bool { return m.Outline == f.Outline }); unchanged {
			c.swapped(f.textOf(value).lines, f.textOf(was).lines)
			set(was)
		} else {
			edited = append(edited, f)
		}
	}
	for _, f := range edited {
		value, set := locate(content, f.Path)
		mark, was, found := take(f, func(Mark) bool { return true })
		p := pending{Field: f, text: f.textOf(value), set: set, wasPublished: found}
		var kept []string
		if found {
			kept = f.textOf(was).lines
		}
		p.fresh = c.keepLines(p.text.lines, strings.Fields(f.Outline), kept, strings.Fields(mark.Outline))
		c.pending = append(c.pending, p)
	}
}

// keepLines gives each random line the text of the published line with the same outline, and lists those that have none.
func (c *carrier) keepLines(lines, outline, published, publishedOutline []string) (fresh []int) {
	if len(published) != len(publishedOutline) || len(lines) != len(outline) {
		publishedOutline = nil
	}
	for i, line := range lines {
		if len(lines) != len(outline) {
			fresh = append(fresh, i)
		} else if at := slices.Index(publishedOutline, outline[i]); at >= 0 {
			c.swapped(lines[i:i+1], published[at:at+1])
			lines[i] = strings.TrimSuffix(published[at], "\n") + line[len(strings.TrimSuffix(line, "\n")):]
			publishedOutline[at] = ""
		} else if digestOf(line) != outline[i] {
			fresh = append(fresh, i)
		}
	}
	return fresh
}

func (c *carrier) swapped(fresh, published []string) {
	// A shorter text might stand anywhere by chance.
	const shortest = 6
	for i := 0; i < len(fresh) && len(fresh) == len(published); i++ {
		a, b := strings.TrimSuffix(fresh[i], "\n"), strings.TrimSuffix(published[i], "\n")
		if start, end := shared(a, b); len(a)-start-end >= shortest {
			c.swaps = append(c.swaps, a[start:len(a)-end], b[start:len(b)-end])
		}
	}
}

// finish keeps a password that stands in two places the same in both, when only one of them was edited.
func (c *carrier) finish() (renewed []Field) {
	swap := strings.NewReplacer(c.swaps...)
	for _, p := range c.pending {
		isNew := !p.text.editable
		for _, i := range p.fresh {
			before := p.text.lines[i]
			p.text.lines[i] = swap.Replace(before)
			isNew = isNew || p.text.lines[i] == before
		}
		if p.text.editable {
			p.set(p.text.value())
		}
		// A checksum is there to change.
		if place := strings.ToLower(p.Place()); isNew && p.wasPublished && !strings.Contains(place, "checksum") {
			renewed = append(renewed, p.Field)
		}
	}
	return renewed
}

// locate returns the value at path and a way to replace it, which is nil if there is no such place.
func locate(value any, path []Step) (_ any, set func(any)) {
	for _, step := range path {
		switch parent := value.(type) {
		case map[string]any:
			var ok bool
			if value, ok = parent[step.Key]; !ok || step.Length > 0 {
				return nil, nil
			}
			set = func(v any) { parent[step.Key] = v }
		case []any:
			i := step.Index
			if step.Key != "" {
				i = slices.IndexFunc(parent, func(item any) bool { return nameOf(item) == step.Key })
			} else if len(parent) != step.Length {
				return nil, nil
			}
			if i < 0 || i >= len(parent) || step.Length == 0 {
				return nil, nil
			}
			value, set = parent[i], func(v any) { parent[i] = v }
		default:
			return nil, nil
		}
	}
	return value, set
}
