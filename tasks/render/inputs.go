package render

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/sluice-run/sluice/internal/base/words"
	"github.com/sluice-run/sluice/internal/reuse"
)

// inputSet is everything that a render depends on. The result cache hits if its digest is unchanged.
type inputSet struct {
	digest string
	// sourcesDigest leaves out Sluice's version and the command. coversObjects is true if the output stands in for unknown inputs.
	sourcesDigest string
	coversObjects bool
	// list is used only to tell the user which input changed.
	list []input
	// valuesDigest identifies the values among the inputs. It is known only after a render, and is empty if there can be none.
	valuesDigest string
}

type input struct {
	name, digest string
	// changedFiles is optional. It lists the input's files that differ from the last run's.
	changedFiles func() []string
}

func (s *inputSet) add(name, digest string) {
	s.list = append(s.list, input{name: name, digest: digest})
}

// joinInputs combines the inputs of each source, in the order of j.renderers, into those of the Application.
func (j *job) joinInputs(perSource []*inputSet) *inputSet {
	all, build := &inputSet{}, reuse.Digest(j.deps.Cache.Build, j.run.Image())
	all.add("Sluice's version", build)
	digests := append([]string{build}, j.deps.PostRender.Key()...)
	var values []string
	ofSluice := len(digests)
	for i, inputs := range perSource {
		values, all.coversObjects = append(values, inputs.valuesDigest), all.coversObjects || inputs.coversObjects
		// Cached findings name the source's revision and include its warnings, so both are part of the digest.
		s := j.renderers[i].resolved()
		if digests = append(digests, inputs.digest, s.pin()); len(s.warnings) > 0 {
			digests = append(digests, reuse.Digest(asJSON(s.warnings)))
		}
		for _, in := range inputs.list {
			if len(perSource) > 1 {
				in.name += fmt.Sprintf(" (source %d)", i+1)
			}
			all.list = append(all.list, in)
		}
	}
	if overlays := j.request.App.Overlays; len(overlays) > 0 {
		digests = append(digests, reuse.Digest(asJSON(overlays)))
		all.add("its overlays", digests[len(digests)-1])
	}
	all.digest, all.valuesDigest = reuse.Digest(digests), joinValuesDigests(values)
	all.sourcesDigest = reuse.Digest(j.run.Image(), digests[ofSluice:])
	if j.usesSensitive() {
		// Digests are pushed, and would let anyone test a guess of the value, even if no object shows it.
		all.digest, all.sourcesDigest, all.list = "", "", nil
	}
	return all
}

// usesSensitive reports whether the Application's settings hold the value of a sensitive variable.
func (j *job) usesSensitive() bool {
	if len(j.deps.PostRender.Sensitive) == 0 {
		return false
	}
	app := j.request.App
	settings := slices.Concat(asJSON(app.Sources), asJSON(app.Overlays), asJSON(app.Destination))
	for _, source := range app.Sources {
		if source.Helm != nil {
			settings = append(settings, source.Helm.Defaults...)
		}
	}
	for _, object := range j.request.Inline {
		settings = append(settings, object.JSON...)
	}
	return j.hideSensitive(settings) != string(settings)
}

// encode returns a line for each input, with a short digest and the name. It is stored in the cache record.
func (s *inputSet) encode() string {
	var lines strings.Builder
	for _, in := range s.list {
		fmt.Fprintf(&lines, "%.8s %s\n", in.digest, strings.ReplaceAll(in.name, "\n", " "))
	}
	return lines.String()
}

func decodeInputs(lines string) map[string]string {
	inputs := map[string]string{}
	for line := range strings.Lines(lines) {
		digest, name, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " ")
		inputs[name] = digest
	}
	return inputs
}

// describeChange returns the changed files of the named input if they are known, or else its name.
func (s *inputSet) describeChange(name string) string {
	for _, in := range s.list {
		if in.name == name && in.changedFiles != nil {
			if files := in.changedFiles(); len(files) > 0 {
				return words.ShortList(files, 3)
			}
		}
	}
	return name
}

// renderReason explains why the result cache missed.
func (j *job) renderReason(last, now *reuse.Render) string {
	switch {
	case now.Digest == "" && now.Decrypted:
		return "it has placeholders for encrypted values, or decrypted ones that are not cached"
	case now.Digest == "":
		return "it calls lookup, or holds a sensitive variable or another secret"
	case j.deps.Cache.NoCache:
		return "--no-cache"
	case last == nil:
		return "there is no earlier result"
	case last.Digest == now.Digest && !slices.Equal(last.Omitted, now.Omitted):
		return "the Secrets that waivers omit changed"
	case last.Digest == now.Digest:
		return "its earlier output is no longer cached"
	}
	before, after := decodeInputs(last.Inputs), decodeInputs(now.Inputs)
	var reasons []string
	for _, name := range slices.Sorted(maps.Keys(after)) {
		if before[name] == "" {
			reasons = append(reasons, name+" was added")
		} else if before[name] != after[name] {
			reasons = append(reasons, j.renderedInputs.describeChange(name)+" changed")
		}
	}
	for _, name := range slices.Sorted(maps.Keys(before)) {
		if after[name] == "" {
			reasons = append(reasons, name+" was removed")
		}
	}
	const maxReasons = 8
	switch reasons = slices.Compact(reasons); {
	case reasons == nil:
		return "its inputs were reordered, or a setting or revision changed"
	case len(reasons) > maxReasons:
		reasons = append(reasons[:maxReasons], fmt.Sprintf("and %d more", len(reasons)-maxReasons))
	}
	return strings.Join(reasons, "; ")
}
