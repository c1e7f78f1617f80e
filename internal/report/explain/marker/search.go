// Package marker finds the lines that a rendered value was written in, by experiment. It replaces the words that look like the
// value with markers, has the caller render again, and sees which markers come out. An equal value elsewhere proves nothing,
// so it is never taken for the origin. The package does no I/O.
package marker

import (
	"slices"
	"strconv"
	"strings"
)

// Reading is a key of the output and its value, as text. The items of a list are on a line each.
type Reading struct {
	Key, Value string
	Exists     bool
}

// Target is a value to look for, as it is with no markers.
type Target struct {
	Reading
	// Empty is one of the Empty constants if the value is that.
	Empty string
	// IsBlock is true for a list, and for text of several lines.
	IsBlock bool
}

// Search looks for several Targets at once, so that each render serves them all.
type Search struct {
	Files   []*File
	Targets []Target
	// Names are the other texts that Render restores.
	Names []string
	// Render renders the marked files, and returns a function that reads the Target with a given index from the output.
	// It returns nil if no more renders are allowed.
	Render func(*Marking) func(target int) Reading

	taken map[string]bool
}

// probe is the search for one Target's value, or for its key.
type probe struct {
	target int
	isKey  bool
	// wanted has the texts of the tokens that may be its origin. missing has its words that no found token explains.
	wanted, missing map[string]bool
	// candidates counts the tokens that have a wanted text.
	candidates int
	found      []token
	// blocking are the tokens whose marker made the value change in another way, or go missing.
	blocking []token
	gaveUp   bool
}

func (p *probe) isComplete() bool { return len(p.found) > 0 && len(p.missing) == 0 }

func (p *probe) add(tokens []token) {
	for _, t := range tokens {
		for _, w := range word.FindAllString(t.text, -1) {
			delete(p.missing, w)
		}
	}
	p.found = append(p.found, tokens...)
}

// Run returns a Result for each Target.
func (s *Search) Run() []Result {
	s.taken = map[string]bool{}
	texts := slices.Clone(s.Names)
	var values, keys []*probe
	for i, target := range s.Targets {
		p := &probe{target: i, missing: map[string]bool{}}
		for _, w := range word.FindAllString(strings.ToLower(target.Value), -1) {
			p.missing[w] = true
		}
		values, keys, texts = append(values, p), append(keys, &probe{target: i, isKey: true}), append(texts, target.Key, target.Value)
	}
	for _, text := range texts {
		for i := range len(text) {
			s.taken[markerAt(text[i:])] = true
		}
	}
	known := newIndex(s.Files)
	// Markers in keys and in longer words break more renders, so they are tried only for what is left.
	s.findAll(values, known.values)
	for _, p := range values {
		s.tryNearValues(p)
	}
	s.findAll(values, known.keysAndParts)
	s.findAll(slices.DeleteFunc(slices.Clone(keys), func(p *probe) bool { return values[p.target].isComplete() }), known.spellings)
	var results []Result
	for i, target := range s.Targets {
		results = append(results, resultOf(target, values[i], keys[i]))
	}
	return results
}

// findAll tries the tokens that candidates returns, by their text, for each probe's text.
func (s *Search) findAll(probes []*probe, candidates func(text string) map[string][]token) {
	var all []token
	wantedFor, countFor, isAdded := map[string]map[string]bool{}, map[string]int{}, map[token]bool{}
	for _, p := range probes {
		target := s.Targets[p.target]
		text := strings.ToLower(target.Value) + target.Empty
		if p.isKey {
			text = strings.ToLower(target.Key)
		}
		if wantedFor[text] == nil && !p.isComplete() {
			wantedFor[text] = map[string]bool{}
			for wanted, tokens := range candidates(text) {
				wantedFor[text][wanted] = true
				countFor[text] += len(tokens)
				for _, t := range tokens {
					if !isAdded[t] {
						all, isAdded[t] = append(all, t), true
					}
				}
			}
		}
		p.wanted, p.candidates = wantedFor[text], countFor[text]
	}
	s.find(inFileOrder(s.Files, all), probes)
}

// find marks all the tokens at once. If that disturbs a probe's value, it tries each half of them.
func (s *Search) find(tokens []token, probes []*probe) {
	if tokens, probes = relevant(tokens, probes); len(tokens) == 0 {
		return
	}
	if len(tokens) <= maxMarks {
		shown, ok := s.try(tokens, probes)
		if !ok {
			return
		}
		refuted := s.refute(tokens, probes, shown)
		for _, p := range refuted {
			delete(shown, p)
		}
		for p, found := range shown {
			p.add(found)
		}
		if len(refuted) < len(probes) {
			// They may come out right without the other probes' markers.
			s.find(tokens, refuted)
			for _, p := range refuted {
				shown[p] = nil
			}
		}
		probes = slices.DeleteFunc(probes, func(p *probe) bool { _, isSettled := shown[p]; return isSettled })
	}
	if len(tokens) == 1 {
		for _, p := range probes {
			p.blocking = append(p.blocking, tokens[0])
		}
		return
	}
	s.find(tokens[:len(tokens)/2], probes)
	s.find(tokens[len(tokens)/2:], probes)
}

// try renders once. shown has the probes whose value is the same but for its markers, each with the tokens of those.
func (s *Search) try(tokens []token, probes []*probe) (shown map[*probe][]token, ok bool) {
	marking := newMarking(tokens, s.taken)
	read, shown := s.Render(marking), map[*probe][]token{}
	for _, p := range probes {
		if read == nil {
			p.gaveUp = true
			continue
		}
		got := read(p.target)
		value, found := marking.read(got.Value)
		if p.isKey {
			_, found = marking.read(got.Key)
		}
		if got.Exists && strings.EqualFold(value, s.Targets[p.target].Value) {
			shown[p] = slices.DeleteFunc(found, func(t token) bool { return !p.wanted[t.text] })
		}
	}
	return shown, read != nil
}

// tryNearValues is for a boolean or a whole number that a template checks, and so refuses a marker for.
// It gives each blocking token a value that is almost the same, and sees whether the probe gets that value.
func (s *Search) tryNearValues(p *probe) {
	value := strings.ToLower(s.Targets[p.target].Value)
	near := map[string][]string{"true": {"false"}, "false": {"true"}}[value]
	if n, err := strconv.ParseUint(value, 10, 32); err == nil {
		near = []string{strconv.FormatUint(n+1, 10), strconv.FormatInt(int64(n)-1, 10)}
	}
	for _, t := range p.blocking {
		for _, other := range near {
			if t.text != value || p.isComplete() {
				break
			}
			text := slices.Concat(t.file.Text[:t.start], []byte(other), t.file.Text[t.end:])
			if read := s.Render(&Marking{Texts: map[*File][]byte{t.file: text}}); read == nil {
				p.gaveUp = true
			} else if read(p.target).Value == other {
				p.add([]token{t})
			}
		}
	}
}

// relevant returns copies of the lists with only the unfinished probes that want one of the tokens, and the tokens that they want.
func relevant(tokens []token, probes []*probe) ([]token, []*probe) {
	isWanted := map[string]bool{}
	for _, t := range tokens {
		isWanted[t.text] = false
	}
	probes = slices.DeleteFunc(slices.Clone(probes), func(p *probe) bool {
		wantsOne := false
		for text := range p.wanted {
			if _, isThere := isWanted[text]; isThere && !p.isComplete() {
				isWanted[text], wantsOne = true, true
			}
		}
		return !wantsOne
	})
	return slices.DeleteFunc(slices.Clone(tokens), func(t token) bool { return !isWanted[t.text] }), probes
}
