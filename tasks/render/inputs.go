package render

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/sluice-run/sluice/internal/base/words"
	"github.com/sluice-run/sluice/internal/reuse"
)

// identity names all that a result depends on.
type identity struct {
	digest string
	// inputs only tell a person what changed.
	inputs []input
}

type input struct {
	name, id string
	// changes, if set, lists the files in it that differ from the last run's.
	changes func() []string
}

func (id *identity) add(name, digest string) {
	id.inputs = append(id.inputs, input{name: name, id: digest})
}

// join makes the Application's identity of those of its parts.
func (j *job) join(parts []*identity) *identity {
	whole, build := &identity{}, reuse.Digest(j.deps.Cache.Build, j.run.Image())
	whole.add("Sluice's version", build)
	digests := append([]string{build}, j.deps.PostRender.Key()...)
	for i, part := range parts {
		// The pin stands in the findings that are recorded.
		digests = append(digests, part.digest, j.parts[i].base().pin())
		for _, in := range part.inputs {
			if len(parts) > 1 {
				in.name += fmt.Sprintf(" (source %d)", i+1)
			}
			whole.inputs = append(whole.inputs, in)
		}
	}
	if overlays := j.item.App.Overlays; len(overlays) > 0 {
		digests = append(digests, reuse.Digest(asJSON(overlays)))
		whole.add("its overlays", digests[len(digests)-1])
	}
	whole.digest = reuse.Digest(digests)
	return whole
}

// lines has a line for each input: a short digest, and its name.
func (id *identity) lines() string {
	var lines strings.Builder
	for _, in := range id.inputs {
		fmt.Fprintf(&lines, "%.8s %s\n", in.id, strings.ReplaceAll(in.name, "\n", " "))
	}
	return lines.String()
}

func parseInputs(lines string) map[string]string {
	inputs := map[string]string{}
	for line := range strings.Lines(lines) {
		id, name, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " ")
		inputs[name] = id
	}
	return inputs
}

// changed names what differs in the input of that name.
func (id *identity) changed(name string) string {
	for _, in := range id.inputs {
		if in.name == name && in.changes != nil {
			if files := in.changes(); len(files) > 0 {
				return words.Some(files, 3)
			}
		}
	}
	return name
}

// why says what made it necessary to render.
func (j *job) why(last, now *reuse.Render) string {
	switch {
	case now.Digest == "":
		return "it calls lookup"
	case j.deps.Cache.NoCache:
		return "--no-cache"
	case last == nil:
		return "there is no earlier result"
	case last.Digest == now.Digest && !slices.Equal(last.Omitted, now.Omitted):
		return "a waiver omits other Secrets"
	case last.Digest == now.Digest:
		return "its earlier result was not kept"
	}
	before, after := parseInputs(last.Inputs), parseInputs(now.Inputs)
	var reasons []string
	for _, name := range slices.Sorted(maps.Keys(after)) {
		if before[name] == "" {
			reasons = append(reasons, name+" was added")
		} else if before[name] != after[name] {
			reasons = append(reasons, j.rendered.changed(name)+" changed")
		}
	}
	for _, name := range slices.Sorted(maps.Keys(before)) {
		if after[name] == "" {
			reasons = append(reasons, name+" was removed")
		}
	}
	const most = 8
	switch reasons = slices.Compact(reasons); {
	case reasons == nil:
		return "the order or place of its inputs changed"
	case len(reasons) > most:
		reasons = append(reasons[:most], fmt.Sprintf("and %d more", len(reasons)-most))
	}
	return strings.Join(reasons, "; ")
}
