package helm

import (
	"reflect"
	"slices"
	"strings"
	"time"

	"helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/engine"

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

// maxProbes limits the extra renders of one Application. The last render varies all remaining call sites at once.
const maxProbes = 48

// renderAndProbe renders the chart, through a probe if the chart can call an unstable function. It then renders once more for each such
// call that ran, to find the fields that depend on it.
func (r *Renderer) renderAndProbe(j *job, c *chart.Chart, data templateData) Result {
	rewritten := j.instrumentAll(c, data.values)
	if rewritten == (rewrites{}) {
		return r.execute(j, c, data, j.cluster)
	}
	p := &probe{cluster: j.cluster, functions: r.functions(), cachedKeys: &r.cachedKeys, now: time.Now(), results: map[Site][][]reflect.Value{}}
	first := r.execute(j, c, data, p)
	result := first
	if rewritten.data || p.replacedCall || finding.HasError(first.Findings) {
		// Render again without the probe. It accepts arguments that Helm rejects, and its return values and the rewritten text must not
		// appear in the result.
		if result = r.executeAgain(j, false, j.cluster); finding.HasError(result.Findings) {
			return result
		}
	}
	if j.cluster.hasUnanswered() {
		return result
	}
	if j.cluster != nil {
		j.cluster.probing = true
	}
	if finding.HasError(first.Findings) || rewritten.incomplete && len(p.reached) == 0 {
		// The probe can't identify the call, so render twice and compare.
		if result.Varies = true; j.FindUnstable {
			result.Unstable = differingFields(result, r.executeAgain(j, false, j.cluster), Site{}, false)
			result.Varies = len(result.Unstable) > 0
		}
		return result
	}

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
	onlyOrderVaries := !rewritten.data && !slices.ContainsFunc(sites, func(s Site) bool { return instabilityOf(s.Function) != unordered })
	if onlyOrderVaries {
		result.Objects = first.Objects
	}
	if !j.FindUnstable {
		result.Varies = !onlyOrderVaries
		return result
	}
	for len(sites) > 0 {
		size := 1
		if len(p.reached)-len(sites) >= maxProbes {
			size = len(sites)
		}
		p.vary(sites[:size])
		result.Unstable = append(result.Unstable, differingFields(first, r.executeAgain(j, true, p), sites[0], onlyOrderVaries)...)
		sites = sites[size:]
	}
	if result.Varies = !onlyOrderVaries && len(result.Unstable) > 0; result.Varies {
		p.vary([]Site{})
		// The clock is fixed too, so that this output is the same in every run.
		p.now = time.Date(2001, 2, 3, 4, 5, 6, 7, time.UTC)
		p.placeholders = &placeholders{signed: map[string][]string{}, recording: true}
		withPlaceholders := r.executeAgain(j, true, p)
		if p.placeholders.recording = false; slices.ContainsFunc(p.reached, func(s Site) bool { return strings.HasPrefix(s.Function, "gen") }) {
			withPlaceholders = r.executeAgain(j, true, p)
		}
		for i, u := range result.Unstable {
			result.Unstable[i].Field = u.Field.WithLineDigests(withPlaceholders.Objects)
		}
	}
	return result
}

// executeAgain renders with a new copy of the values, because templates can modify them.
func (r *Renderer) executeAgain(j *job, instrumented bool, lookups engine.ClientProvider) Result {
	c, data, err := j.resolve()
	if err != nil {
		return Result{Findings: []finding.Finding{finding.From(err, ruleTemplate)}}
	}
	if instrumented {
		j.instrumentAll(c, data.values)
	}
	return r.execute(j, c, data, lookups)
}

func differingFields(first, second Result, site Site, onlyOrderVaries bool) (found []Unstable) {
	if finding.HasError(second.Findings) {
		return []Unstable{{Site: site}}
	}
	for _, field := range volatile.Compare(first.Objects, second.Objects) {
		found = append(found, Unstable{field, site, onlyOrderVaries})
	}
	return found
}
