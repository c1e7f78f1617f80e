package marker

import (
	"fmt"
	"slices"
)

// refute returns the probes that show other tokens once fewer are marked. Another marker, even one that is shown in another value,
// may have sent a template down a different branch, or kept an override from matching, so that an equal value came out.
func (s *Search) refute(tried []token, probes []*probe, shown map[*probe][]token) (refuted []*probe) {
	isRefuted := map[*probe]bool{}
	for _, batch := range batches(groups(probes, shown)) {
		isShown := map[token]bool{}
		for _, p := range batch {
			for _, t := range shown[p] {
				isShown[t] = true
			}
		}
		if len(isShown) == len(tried) {
			continue
		}
		again, _ := s.try(slices.DeleteFunc(slices.Clone(tried), func(t token) bool { return !isShown[t] }), batch)
		for _, p := range batch {
			isRefuted[p] = isRefuted[p] || !slices.Equal(shown[p], again[p])
		}
	}
	return slices.DeleteFunc(slices.Clone(probes), func(p *probe) bool { return !isRefuted[p] })
}

// groups returns the probes that have shown a token. Those that show the same ones are together, and so are all that have no others to show.
func groups(probes []*probe, shown map[*probe][]token) (all [][]*probe) {
	indexOf := map[string]int{}
	for _, p := range probes {
		if len(shown[p]) == 0 {
			continue
		}
		key := ""
		if len(shown[p]) != p.candidates {
			key = fmt.Sprint(shown[p])
		}
		if _, isKnown := indexOf[key]; !isKnown {
			indexOf[key], all = len(all), append(all, nil)
		}
		all[indexOf[key]] = append(all[indexOf[key]], p)
	}
	return all
}

// batches gives each group a render of its own if there are few. Otherwise it divides them by each digit of their index in turn,
// so that any two are apart in some render.
func batches(groups [][]*probe) (all [][]*probe) {
	const base = 8
	for unit := 1; unit == 1 || unit < len(groups); unit *= base {
		var byDigit [base][]*probe
		for i, group := range groups {
			byDigit[i/unit%base] = append(byDigit[i/unit%base], group...)
		}
		all = append(all, slices.DeleteFunc(byDigit[:], func(batch []*probe) bool { return batch == nil })...)
	}
	return all
}
