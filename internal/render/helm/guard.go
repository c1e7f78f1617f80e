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

// Unstable is a field that differs between renders, and the call that makes it.
type Unstable struct {
	// Field is zero if the call decides whether the chart renders at all.
	Field volatile.Field
	Site  Site
	// Settled is whether Result has it in an order that is the same every time.
	Settled bool
}

// mostProbes bounds the extra renders of one Application. The last one disturbs all the sites that are left.
const mostProbes = 48

// renderGuarded renders through a probe if the chart can call an unstable function.
// For each such call that is reached, it renders once more to see which fields follow it.
func (r *Renderer) renderGuarded(j *job, c *chart.Chart, s scope) Result {
	reach := j.instrumentAll(c, s.values)
	if reach == (rewriting{}) {
		return r.execute(j, c, s, j.cluster)
	}
	p := &probe{cluster: j.cluster, functions: r.functions(), spareKeys: &r.spareKeys, now: time.Now(), answers: map[Site][][]reflect.Value{}}
	first := r.execute(j, c, s, p)
	result := first
	if reach.data || p.stoodIn || finding.HasError(first.Findings) {
		// A probe takes arguments that Helm refuses, and neither its answers nor rewritten text may show in the result.
		if result = r.executeAfresh(j, false, j.cluster); finding.HasError(result.Findings) {
			return result
		}
	}
	if j.cluster.waiting() {
		return result
	}
	if j.cluster != nil {
		j.cluster.probing = true
	}
	if finding.HasError(first.Findings) || reach.incomplete && len(p.reached) == 0 {
		// All that is left is to render again and see.
		if result.Varies = true; j.Guard {
			result.Unstable = unstable(result, r.executeAfresh(j, false, j.cluster), Site{}, false)
			result.Varies = len(result.Unstable) > 0
		}
		return result
	}

	var sites []Site
	for _, site := range p.reached {
		if instabilityOf(site.Function) != live {
			sites = append(sites, site)
		} else if j.Guard && !j.Lookups {
			result.Findings = append(result.Findings, finding.Warningf("lookup", "lookup finds nothing, since rendering has no cluster to ask").
				At(site.File, site.Line).Fix("Argo CD answers the same. Check what the chart does without the object, give the value in a layer, or turn lookups on (docs/lookups.md)."))
		}
	}
	// If order is all that varies, the probe's sorted one is as right as any, and the same every time.
	settled := !reach.data && !slices.ContainsFunc(sites, func(s Site) bool { return instabilityOf(s.Function) != unordered })
	if settled {
		result.Objects = first.Objects
	}
	if !j.Guard {
		result.Varies = !settled
		return result
	}
	for len(sites) > 0 {
		size := 1
		if len(p.reached)-len(sites) >= mostProbes {
			size = len(sites)
		}
		p.disturb(sites[:size])
		result.Unstable = append(result.Unstable, unstable(first, r.executeAfresh(j, true, p), sites[0], settled)...)
		sites = sites[size:]
	}
	if result.Varies = !settled && len(result.Unstable) > 0; result.Varies {
		p.disturb([]Site{})
		p.now, p.standIns = standInTime(), &standIns{signed: map[string][]string{}, recording: true}
		outline := r.executeAfresh(j, true, p)
		if p.standIns.recording = false; slices.ContainsFunc(p.reached, func(s Site) bool { return strings.HasPrefix(s.Function, "gen") }) {
			outline = r.executeAfresh(j, true, p)
		}
		for i, u := range result.Unstable {
			result.Unstable[i].Field = u.Field.OutlineIn(outline.Objects)
		}
	}
	return result
}

// executeAfresh starts from new values, since templates change those that they are given.
func (r *Renderer) executeAfresh(j *job, instrumented bool, lookups engine.ClientProvider) Result {
	c, s, err := j.resolve()
	if err != nil {
		return Result{Findings: []finding.Finding{finding.From(err, ruleTemplate)}}
	}
	if instrumented {
		j.instrumentAll(c, s.values)
	}
	return r.execute(j, c, s, lookups)
}

func unstable(first, second Result, site Site, settled bool) (found []Unstable) {
	if finding.HasError(second.Findings) {
		return []Unstable{{Site: site}}
	}
	for _, field := range volatile.Compare(first.Objects, second.Objects) {
		found = append(found, Unstable{field, site, settled})
	}
	return found
}
