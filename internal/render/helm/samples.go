package helm

import (
	"maps"
	"slices"
)

// samples is the number of draws that are tried when there are too many to try them all. No alphabet has more characters than that.
const samples = 96

// sampleQuiet tries more results at the sites that have changed nothing so far. Any function may single out one result.
func (s *search) sampleQuiet(sites []Site) {
	quiet := s.withoutDiscarded(slices.DeleteFunc(slices.Clone(sites), func(site Site) bool {
		return !isDraw(site) || isSlow(site.Function) || s.shown[site] || s.isReported(site)
	}))
	for _, site := range quiet {
		s.found = append(s.found, s.sampleSite(site)...)
	}
	// The output may need rare results of several sites at once.
	if quiet = slices.DeleteFunc(quiet, s.isReported); len(quiet) > 1 || len(quiet) == 1 && s.reachedMore {
		s.found = append(s.found, s.sample(quiet[0], func(site Site) bool { return slices.Contains(quiet, site) || s.isNewDraw(site) })...)
	}
}

func (s *search) isReported(site Site) bool {
	return slices.ContainsFunc(s.found, func(u Unstable) bool { return u.Site == site && u.Field.Template != "" })
}

func (s *search) isNewDraw(site Site) bool { return isDraw(site) && s.probe.records[site] == nil }

// sampleSite samples one site, unless that has been done in vain.
func (s *search) sampleSite(site Site) (fields []Unstable) {
	if !s.sampled[site] {
		fields = s.sample(site, func(each Site) bool { return each == site })
		s.sampled[site] = len(fields) == 0
	}
	return fields
}

// sample gives some sites other results until a new field changes, and reports that at one site. It tries every combination of the calls
// that have few results, and arbitrary draws if that doesn't cover them all.
func (s *search) sample(site Site, varies func(Site) bool) []Unstable {
	p := s.probe
	defer p.watching(false, false)()
	var failure []Unstable
	listed, arbitrary := 1, 0
	for done, drawn := 0, 0; done < listed || drawn < arbitrary; {
		t := trial{varies: varies, attempt: firstSample + drawn}
		if t.isListed = done < listed; t.isListed {
			t.combination = done
			done++
		} else {
			drawn++
		}
		switch fields := s.unknown(differingFields(s.first, p.run(s.job, t), site)); {
		case !isFailure(fields) && len(fields) > 0:
			return fields
		case isFailure(fields) && !p.variedMany:
			failure = fields
		}
		// A result may lead to more calls, so the counts are known only after a render.
		if areFew(p.combinations) {
			listed = max(listed, p.combinations)
		} else {
			arbitrary = maxOutcomes
		}
		if p.variedMany {
			arbitrary = max(arbitrary, samples)
		}
		s.reachedMore = s.reachedMore || slices.ContainsFunc(slices.Collect(maps.Keys(p.calls)), s.isNewDraw)
	}
	return failure
}

// withoutDiscarded drops the sites of long text and of times that no function looks at. Charts often compute such a default and don't use
// it, and one render shows that. A number stays, because even `if` singles out zero.
func (s *search) withoutDiscarded(sites []Site) []Site {
	p := s.probe
	mayBeDiscarded := func(site Site) bool { return site.Function != "randInt" && !areFew(p.records[site].outcomes) }
	if !slices.ContainsFunc(sites, mayBeDiscarded) {
		return sites
	}
	defer p.watching(false, true)()
	// Watching must change nothing.
	if len(differingFields(s.first, p.run(s.job, trial{}), Site{})) > 0 {
		return sites
	}
	usual := p.used.Sum64()
	return slices.DeleteFunc(sites, func(site Site) bool {
		if !mayBeDiscarded(site) {
			return false
		}
		p.run(s.job, trial{varies: func(each Site) bool { return each == site }, attempt: opposite})
		return p.used.Sum64() == usual
	})
}

// watching sets what the next renders watch, and returns a function that undoes that.
func (p *probe) watching(decisions, uses bool) (undo func()) {
	before := p.instrumentation
	p.decisions, p.uses = decisions, uses
	return func() { p.instrumentation = before }
}

// passesAlong is true for a function that treats all random text of one length alike: it hands on all of it, or none. A function that
// isn't listed only costs samples.
func passesAlong(function string) bool {
	switch function {
	case "default", "coalesce", "ternary", "required", "empty", "and", "or", "not", "include", "tpl", "call", "lookup",
		"print", "printf", "toString", "quote", "squote", "lower", "upper", "indent", "nindent", "b64enc", "sha256sum":
		return true
	}
	return false
}

// watchUses shows the probe the arguments of all other functions in template text. That includes those that build lists and maps, so a
// draw is seen on its way into one.
func watchUses(text, file string) string {
	var edits []edit
	eachCommand(text, file, func(c command) {
		if c.function() != "" && !passesAlong(c.function()) && !c.testsForEmpty() {
			arguments, _ := c.watchArguments(text, probeCall(watchUse, watchUse))
			edits = append(edits, arguments...)
		}
	})
	return applyEdits(text, edits)
}
