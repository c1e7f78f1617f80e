package helm

import (
	"hash/fnv"
	"slices"
	"strings"
	"time"

	"helm.sh/helm/v3/pkg/chart"

	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/volatile"
)

// Unstable is a field that differs between renders, and the template call that causes the difference.
type Unstable struct {
	// Field is zero if the call decides whether rendering succeeds at all.
	Field volatile.Field
	Site  Site
	// Sorted is true if only the order varied, and the Result has the field in sorted order.
	Sorted bool
}

// renderAndProbe renders the chart, through a probe if the chart can call an unstable function or ask about an API. It then searches for
// what depends on the calls that ran.
func (r *Renderer) renderAndProbe(j *job, c *chart.Chart, data templateData) Result {
	p := r.newProbe(j.cluster, instrumentation{data: true}, 0)
	rewritten := j.instrumentAll(c, data.values, p.instrumentation)
	if rewritten == (rewrites{}) {
		return r.execute(j, c, data, j.cluster)
	}
	first := r.execute(j, c, data, p)
	result := first
	if rewritten.data || p.replacedCall || finding.HasError(first.Findings) {
		// Render again without the probe. It accepts arguments that Helm rejects, and its return values and the rewritten text must not
		// appear in the result.
		result = r.executeAgain(j, nil)
	}
	if j.cluster.hasUnanswered() {
		return result
	}
	if j.cluster != nil {
		j.cluster.probing = true
	}
	if finding.HasError(result.Findings) {
		// A chart may fail because it doesn't find an API.
		result.APIs = findAPIDependence(j, p, outcomeOf(first))
		return result
	}
	if failed := p; finding.HasError(first.Findings) {
		if p, first = r.findWorkingProbe(j); p == nil {
			// The probe can't run this chart, so every API that it got to ask about counts. For random fields, render twice and compare.
			result.APIs = findAPIDependence(j, failed, "")
			if result.Varies = true; j.FindUnstable {
				result.Unstable = differingFields(result, r.executeAgain(j, nil), Site{})
				result.Varies = len(result.Unstable) > 0
			}
			return result
		}
	}
	result.APIs = findAPIDependence(j, p, outcomeOf(first))

	var sites []Site
	for _, site := range p.reached {
		if instabilityOf(site.Function) != clusterLookup {
			sites = append(sites, site)
		} else if j.FindUnstable && !j.Lookups {
			result.Findings = append(result.Findings, finding.Warningf("lookup", "lookup finds nothing, since rendering has no cluster to ask").
				At(site.File, site.Line).Fix("The same happens in Argo CD. Check what the chart does without the object, set the value in a values file, or turn lookups on (docs/lookups.md)."))
		}
	}
	// If only the order of keys varies, use the probe's output: sorted order is valid and is the same every time.
	onlyOrderVaries := !rewritten.data && !slices.ContainsFunc(sites, isDraw)
	if onlyOrderVaries {
		result.Objects, result.Printed = first.Objects, first.Printed
	}
	if !j.FindUnstable || len(sites) == 0 {
		result.Varies = !j.FindUnstable && !onlyOrderVaries
		return result
	}
	result.Unstable = findUnstable(j, p, first, sites)
	for i := range result.Unstable {
		result.Unstable[i].Sorted = onlyOrderVaries && result.Unstable[i].Field.Kind != ""
	}
	if result.Varies = !onlyOrderVaries && len(result.Unstable) > 0; result.Varies {
		p.addLineDigests(j, result.Unstable)
	}
	return result
}

// isDraw is true for a call whose value varies, and not only its order.
func isDraw(s Site) bool { return instabilityOf(s.Function) != unordered }

// findWorkingProbe is for a chart that Helm renders and the usual probe doesn't. Either the chart escaped rewritten text, as toJson does,
// or it fails for some draws. It returns nil if no probe works.
func (r *Renderer) findWorkingProbe(j *job) (_ *probe, first Result) {
	const seeds = 16
	for seed := range seeds {
		for _, data := range []bool{true, false} {
			p := r.newProbe(j.cluster, instrumentation{data: data}, seed)
			if first = r.executeAgain(j, p); !finding.HasError(first.Findings) {
				return p, first
			}
		}
	}
	return nil, first
}

// addLineDigests renders with placeholders and a fixed clock. The digests are stored, so neither of those may ever change.
func (p *probe) addLineDigests(j *job, unstable []Unstable) {
	fixed := &placeholders{signed: map[string][]string{}, recording: true}
	p.now, p.decisions = time.Date(2001, 2, 3, 4, 5, 6, 7, time.UTC), false
	withPlaceholders := p.run(j, trial{placeholders: fixed})
	if fixed.recording = false; slices.ContainsFunc(p.reached, func(s Site) bool { return strings.HasPrefix(s.Function, "gen") }) {
		withPlaceholders = p.run(j, trial{placeholders: fixed})
	}
	for i, u := range unstable {
		unstable[i].Field = u.Field.WithLineDigests(withPlaceholders.Objects)
	}
}

// run renders one trial, and leaves its decisions in p.trace.
func (p *probe) run(j *job, t trial) Result {
	p.trial, p.calls, p.trace = &t, map[Site]int{}, trace{}
	p.used, p.combinations, p.variedMany = fnv.New64a(), 1, false
	return p.renderer.executeAgain(j, p)
}

// executeAgain renders with a new copy of the values, because templates can modify them. p is nil to render as Helm does.
func (r *Renderer) executeAgain(j *job, p *probe) Result {
	c, data, err := j.resolve()
	if err != nil {
		return Result{Findings: []finding.Finding{finding.From(err, ruleTemplate)}}
	}
	if p == nil {
		return r.execute(j, c, data, j.cluster)
	}
	j.instrumentAll(c, data.values, p.instrumentation)
	return r.execute(j, c, data, p)
}

func differingFields(first, second Result, site Site) (found []Unstable) {
	if finding.HasError(second.Findings) {
		return []Unstable{{Site: site}}
	}
	for _, field := range volatile.Compare(first.Objects, second.Objects) {
		found = append(found, Unstable{Field: field, Site: site})
	}
	return found
}
