package helm

import (
	"reflect"
	"slices"
	"strconv"
	"strings"
)

const (
	// maxSites limits the sites that are varied one by one. The rest are varied all at once.
	maxSites = 48
	// maxCombinations limits the combinations of decisions that are tried for one site.
	maxCombinations = 32
)

// search finds the fields that depend on a chart's unstable calls. It first gives each call other results. That shows a result that is
// printed, but not one that rarely matters. So it also overrides each decision that a result reaches, and sees whether the output changes.
// Last, it samples the calls that still seem not to matter.
type search struct {
	job   *job
	probe *probe
	// first is the baseline render, and trace has its decisions. trace is empty if they aren't watched.
	first Result
	trace trace

	found []Unstable
	// shown has the sites whose other results changed the output.
	shown map[Site]bool
	// overrides has an entry for each decision that a site's result reaches.
	overrides map[Site][]override
	// sampled has the sites whose samples have all been tried.
	sampled map[Site]bool
	// reachedMore is true if a sample made a draw that the baseline didn't.
	reachedMore bool
}

func findUnstable(j *job, p *probe, first Result, sites []Site) []Unstable {
	s := &search{job: j, probe: p, first: first, shown: map[Site]bool{}, overrides: map[Site][]override{}, sampled: map[Site]bool{}}
	if p.decisions = slices.ContainsFunc(sites, isDraw); p.decisions {
		// Watching must change nothing.
		if p.decisions = len(differingFields(first, p.run(j, trial{}), Site{})) == 0; p.decisions {
			s.trace = p.trace
		}
	}
	for i := range min(len(sites), maxSites) {
		s.vary(sites[i : i+1])
	}
	if len(sites) > maxSites {
		s.vary(sites[maxSites:])
	}
	for _, site := range sites {
		for _, o := range s.overrides[site] {
			s.follow(site, o)
		}
	}
	s.sampleQuiet(sites)
	return s.found
}

// vary tries other results at some sites, until the output changes. The first site stands for them all.
func (s *search) vary(sites []Site) {
	site := sites[0]
	for attempt := opposite; attempt <= s.probe.records[site].attempts && !s.shown[site]; attempt++ {
		t := trial{varies: func(each Site) bool { return slices.Contains(sites, each) }, attempt: attempt}
		fields := differingFields(s.first, s.probe.run(s.job, t), site)
		// A failure shows no field, so go on.
		if s.shown[site] = len(fields) > 0 && !isFailure(fields); !s.shown[site] {
			fields = s.unknown(fields)
		}
		s.found = append(s.found, fields...)
		// If the other result took another branch, keep to the first one, to reach the decisions in it.
		for isDraw(site) && s.addOverrides(site) && !s.shown[site] && s.trace.skips(s.probe.trace) {
			t.overrides = mapSlice(s.overrides[site], func(o override) override {
				o.result = o.usual
				return o
			})
			s.probe.run(s.job, t)
		}
	}
}

// addOverrides records the decisions that the site's result reached in the last render. It returns true if any is new.
func (s *search) addOverrides(site Site) (added bool) {
	for _, o := range s.trace.overridesFor(s.probe.trace) {
		if !hasOverride(s.overrides[site], o.id) && !s.isSettled(site, o) {
			s.overrides[site], added = append(s.overrides[site], o), true
		}
	}
	return added
}

// isSettled reports whether a decision goes the same way for all of a site's results, given the trace of another result.
func (s *search) isSettled(site Site, o override) bool {
	function, _, _ := strings.Cut(o.id, " ")
	calls := s.trace[o.id]
	for _, arguments := range calls.arguments {
		operands := strings.Split(strings.TrimSuffix(arguments, "\x00"), "\x00")
		isTime := instabilityOf(site.Function) == clock && slices.Contains(operands, strconv.FormatInt(s.probe.now.Unix(), 10))
		settled := false
		switch function {
		case "eq", "ne":
			// Random text always has the same length.
			settled = len(operands) == 2 && len(operands[0]) != len(operands[1]) && s.probe.records[site].drewText(operands)
		case "atoi", "int", "int64":
			settled = isTime
		case "lt", "le", "gt", "ge":
			// The Unix time only grows, and vary tries the far past and future.
			settled = isTime && slices.Equal(calls.results, s.probe.trace[o.id].results)
		}
		if !settled && !o.fixedArguments[arguments] {
			return false
		}
	}
	return true
}

// drewText reports whether one of the site's calls returned one of some texts.
func (r *siteRecord) drewText(texts []string) bool {
	return slices.ContainsFunc(r.results, func(result []reflect.Value) bool {
		return result[0].Kind() == reflect.String && slices.Contains(texts, result[0].String())
	})
}

// follow overrides a decision that a site's result reaches. If that changes nothing, it adds the decisions that other draws then reach,
// because the output may need two rare results at once.
func (s *search) follow(site Site, decision override) {
	queue := [][]override{{decision}}
	for tried := 0; tried < len(queue) && tried < maxCombinations; tried++ {
		overrides := queue[tried]
		fields := s.tryOverrides(site, overrides)
		if len(fields) > 0 && (len(overrides) == 1 || len(s.tryOverrides(site, overrides[1:])) == 0) {
			s.found = append(s.found, s.confirm(site, overrides, fields)...)
			return
		}
		if len(fields) > 0 || s.shown[site] {
			continue
		}
		before := s.probe.trace
		s.probe.run(s.job, trial{varies: func(each Site) bool { return isDraw(each) && !s.shown[each] }, attempt: opposite, overrides: overrides})
		for _, o := range before.overridesFor(s.probe.trace) {
			if !hasOverride(overrides, o.id) {
				queue = append(queue, append(slices.Clip(overrides), o))
			}
		}
	}
}

func (s *search) tryOverrides(site Site, overrides []override) []Unstable {
	return s.unknown(differingFields(s.first, s.probe.run(s.job, trial{overrides: overrides}), site))
}

// confirm returns the fields to report, given those that some overrides changed. No real draw may give the overridden results, as in
// `lt (randInt 0 100) 0`. So wherever real draws can settle it, or the overrides are weak evidence, only what a real draw changes counts.
func (s *search) confirm(site Site, overrides []override, fields []Unstable) []Unstable {
	isFew := areFew(s.probe.records[site].outcomes)
	isWeak := s.shown[site] || isFailure(fields)
	switch {
	case !isWeak && (!isFew || !s.dependOnOneDraw(site, overrides)):
		return fields
	case !isFew && isFailure(fields):
		return nil
	}
	return s.sampleSite(site)
}

// dependOnOneDraw reports whether trying each result of a site covers every way in which the overridden decisions can go.
func (s *search) dependOnOneDraw(site Site, overrides []override) bool {
	for other, reached := range s.overrides {
		if other != site && slices.ContainsFunc(overrides, func(o override) bool { return hasOverride(reached, o.id) }) {
			return false
		}
	}
	// A decision that runs less often than the site may combine several of its results.
	return !slices.ContainsFunc(overrides, func(o override) bool {
		return !hasOverride(s.overrides[site], o.id) || len(s.trace[o.id].results) < len(s.probe.records[site].results)
	})
}

// unknown drops the fields that have been found already.
func (s *search) unknown(fields []Unstable) []Unstable {
	return slices.DeleteFunc(fields, func(u Unstable) bool {
		return slices.ContainsFunc(s.found, func(known Unstable) bool {
			return known.Field.Namespace == u.Field.Namespace && known.Field.Label() == u.Field.Label() && known.Field.PathString() == u.Field.PathString()
		})
	})
}

func isFailure(fields []Unstable) bool { return len(fields) == 1 && fields[0].Field.Template == "" }

func hasOverride(overrides []override, id string) bool {
	return slices.ContainsFunc(overrides, func(o override) bool { return o.id == id })
}
