package plan

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2/hclwrite"
	"github.com/zclconf/go-cty/cty"

	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/finding"
)

// ruleRemoval is the rule of the findings about missing consent.
const ruleRemoval = "publish-removal"

// Consent says what may be deleted, emptied, moved or overwritten.
type Consent struct {
	// All is --allow-removal.
	All      bool
	Removals []Removal
	// ReadFile returns a file of the configuration at another source commit, or "". It may be nil.
	ReadFile func(commit, name string) string
}

// consentFor looks for consent to the loss of one object, or to any change of the Application if object is empty.
// If there is none, used is a block that would give it had it not been published before.
func (in inputs) consentFor(id application.ID, object string) (given bool, used *Removal) {
	for i, r := range in.blocks {
		if !r.Applications.Has(id) || len(r.Objects) > 0 && (object == "" || !r.Objects.Match(object)) {
			continue
		}
		if in.isOpen(r, id) {
			return true, nil
		}
		used = &in.Consent.Removals[i]
	}
	return in.Consent.All, used
}

// hasConsent reports whether there is consent to any change of the Application.
func (in inputs) hasConsent(id application.ID) bool {
	given, _ := in.consentFor(id, "")
	return given
}

// objection is a reason why a step needs consent.
type objection struct {
	finding.Finding
	// needs says how much a removal block must name.
	needs extent
}

type extent int

const (
	theObject extent = iota
	theApplication
	theCluster
)

// objections are those of each Application that lack consent.
type objections map[application.ID][]objection

func (in inputs) withoutConsent(id application.ID, all []objection) (open []objection) {
	for _, o := range all {
		object := ""
		if o.needs == theObject {
			object = o.Object
		}
		// A cluster's objection is raised only if one of its Applications lacks consent.
		given, used := in.consentFor(id, object)
		if given && o.needs != theCluster {
			continue
		}
		if used != nil {
			o.Remedy = strings.TrimSpace(fmt.Sprintf("%s The removal block at %s:%d was published before, so it doesn't cover this.", o.Remedy, used.File, used.Line))
		}
		open = append(open, o)
	}
	return open
}

// findings ends each objection's remedy with a removal block. Applications with the same objections share a block, so
// that the report shows a change to a whole fleet once.
func (all objections) findings() map[application.ID][]finding.Finding {
	blocks, blockOf := map[string]*removalBlock{}, map[application.ID]*removalBlock{}
	for id, objections := range all {
		messages, widest := map[string]bool{}, slices.MaxFunc(objections, func(a, b objection) int { return int(a.needs - b.needs) })
		for _, o := range objections {
			if o.needs == widest.needs {
				messages[o.Message] = true
			}
		}
		key := strings.Join(slices.Sorted(maps.Keys(messages)), "\n")
		if blocks[key] == nil {
			blocks[key] = &removalBlock{}
		}
		for _, o := range objections {
			blocks[key].add(id, o.Object, o.needs)
		}
		blockOf[id] = blocks[key]
	}
	findings, texts := map[application.ID][]finding.Finding{}, map[*removalBlock]string{}
	for id, objections := range all {
		block := blockOf[id]
		if texts[block] == "" {
			texts[block] = block.advice()
		}
		for _, o := range objections {
			findings[id] = append(findings[id], o.Fix("%s", strings.TrimSpace(o.Remedy+" "+texts[block])))
		}
	}
	return findings
}

// removalBlock collects the names for a block that the user can paste.
type removalBlock struct {
	clusters, applications, objects []string
	needs                           extent
}

func (b *removalBlock) add(id application.ID, object string, needs extent) {
	b.clusters, b.applications, b.objects, b.needs = append(b.clusters, id.Cluster), append(b.applications, id.Name), append(b.objects, object), max(b.needs, needs)
}

func (b *removalBlock) advice() string {
	file := hclwrite.NewEmptyFile()
	body := file.Body().AppendNewBlock("removal", nil).Body()
	set := func(name string, names []string) {
		var values []cty.Value
		for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
			values = append(values, cty.StringVal(application.Literal(name)))
		}
		body.SetAttributeValue(name, cty.ListVal(values))
	}
	if set("clusters", b.clusters); b.needs < theCluster {
		set("applications", b.applications)
	}
	if b.needs == theObject {
		set("objects", b.objects)
	}
	return "If you intend this, run with --allow-removal, or add the following block to sluice.hcl:\n\n" + strings.TrimSpace(string(file.Bytes()))
}
