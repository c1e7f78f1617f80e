package cascade

import (
	"maps"
	"slices"

	"github.com/sluice-run/sluice/internal/render/helm"
)

// places is one place in the values, as each chart that has it knows it.
type places []place

type place struct {
	*helm.Shape
	chart string
	keys  *helm.Keys
	// whole is whether this place, or one above it, is read whole. passed is the same for Passed.
	whole, passed bool
}

func (v *vocabulary) roots() (roots places) {
	for _, dir := range slices.Sorted(maps.Keys(v.charts)) {
		keys := v.charts[dir]
		roots = append(roots, place{keys.Root, dir, keys, keys.Root.Whole, keys.Root.Passed})
	}
	return roots
}

// at descends to a key, or to an item of a list.
func (p places) at(key string) (below places) {
	for _, above := range p {
		for _, shape := range []*helm.Shape{above.Keys[key], above.Others} {
			if shape != nil {
				below = append(below, place{shape, above.chart, above.keys, above.whole || shape.Whole, above.passed || shape.Passed})
			}
		}
	}
	return below
}

func (p places) where(holds func(place) bool) places {
	return slices.DeleteFunc(slices.Clone(p), func(each place) bool { return !holds(each) })
}

// naming keeps the places that name key.
func (p places) naming(key string) places {
	return p.where(func(each place) bool { return each.Keys[key] != nil })
}

// mayRead reports whether a template might read key here, out of sight.
func (p places) mayRead(key string) bool {
	return slices.ContainsFunc(p, func(each place) bool { return each.passed && each.keys.Loose[key] })
}

func (p places) anyWhole() bool {
	return slices.ContainsFunc(p, func(each place) bool { return each.whole })
}

func (p places) anyPassed() bool {
	return slices.ContainsFunc(p, func(each place) bool { return each.passed })
}

func (p places) anyClosed() bool {
	return slices.ContainsFunc(p, func(each place) bool { return each.Closed })
}

func (p places) names() (names []string) {
	for _, each := range p {
		names = slices.AppendSeq(names, maps.Keys(each.Keys))
	}
	return names
}

func (p places) charts() (charts []string) {
	for _, each := range p {
		if each.chart != "" {
			charts = append(charts, each.chart)
		}
	}
	return charts
}
