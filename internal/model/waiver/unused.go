package waiver

import (
	"regexp"
	"slices"
	"strings"

	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/finding"
)

// RuleUnused is the rule for a waiver that nothing needs.
const RuleUnused = "waiver-unused"

// Coverage says how much a run has checked. A waiver that covered nothing may still be needed for the rest.
type Coverage struct {
	// Listed are the Applications that the run has found.
	Listed []application.ID
	// Held may have failed before a waived rule ran. An ID may lack its Name or its Cluster, and then stands for any.
	Held []application.ID
	// Incomplete is true if a failure may have kept Applications from being found.
	Incomplete bool
	// SharesNames is true if there are several Argo CD instances, so that a name may also be in use on a cluster that wasn't reached.
	SharesNames bool
	// Skipped names the Applications that the configuration leaves out. SkipsParents is true if they may have children.
	Skipped      []string
	SkipsParents bool
	// Missed are the checks that didn't run.
	Missed []Check
	// Partial are the findings which say that a check left something out. See IsPartial.
	Partial []Report
}

// Check is a task that reports findings. Name is empty if the pipeline has no task of that Kind.
type Check struct{ Kind, Name string }

// Report is a finding, with what it is about.
type Report struct {
	ID application.ID
	finding.Finding
}

// UnusedWarnings returns a warning for each waiver that covered nothing, although all that it applies to was checked.
func (set Set) UnusedWarnings(c Coverage) (warnings []finding.Finding) {
	for _, w := range set {
		if w.ExpiredAfter == "" && !w.IsUsed() && !c.missesApplication(w) && !c.missesRule(w) {
			warnings = append(warnings, finding.Warningf(RuleUnused, "the waiver of %s matches no finding", w.Rule).
				At(w.File, w.Line).Fix("Delete the waiver, or correct its rule and patterns."))
		}
	}
	return warnings
}

// IsUsed reports whether the waiver has covered a finding.
func (w *Waiver) IsUsed() bool { return w.used.Load() }

func (w *Waiver) mayApplyTo(id application.ID) bool {
	return (id.Cluster == "" || w.Clusters.match(id.Cluster)) && (id.Name == "" || w.Applications.match(id.Name))
}

// missesApplication reports whether w may apply to an Application that wasn't checked.
func (c Coverage) missesApplication(w *Waiver) bool {
	namesUnlisted := slices.ContainsFunc(w.Applications, func(name *regexp.Regexp) bool {
		return (c.Incomplete || c.SkipsParents) && !slices.ContainsFunc(c.Listed, func(id application.ID) bool { return w.Clusters.match(id.Cluster) && name.MatchString(id.Name) })
	})
	isOpen := !w.Applications.areLiteral() || c.SharesNames && (len(w.Clusters) != 1 || !w.Clusters.areLiteral())
	return namesUnlisted || c.Incomplete && isOpen || slices.ContainsFunc(c.Held, w.mayApplyTo) ||
		w.Applications != nil && slices.ContainsFunc(c.Skipped, w.Applications.match)
}

func (p Patterns) areLiteral() bool {
	return p != nil && !slices.ContainsFunc(p, func(pattern *regexp.Regexp) bool { return strings.Contains(pattern.String(), anyText) })
}

// missesRule reports whether the check that has w's rule didn't run, or didn't see all that it needs.
func (c Coverage) missesRule(w *Waiver) bool {
	comparesApplications := w.Rule == "object-owned-twice" || strings.HasPrefix(w.Rule, "project-")
	return comparesApplications && (c.Incomplete || len(c.Held) > 0) ||
		slices.ContainsFunc(c.Missed, func(missed Check) bool { return missed.mayReport(w.Rule) }) ||
		slices.ContainsFunc(c.Partial, func(r Report) bool { return r.Rule != w.Rule && w.mayApplyTo(r.ID) && r.mayHide(w) })
}

var (
	validateRule = regexp.MustCompile(`^(schema|api|object)-|^application-too-large$`)
	// A policy may give its findings any id, so these are the only ones that are known not to be a policy's.
	builtinRule = regexp.MustCompile(`^((schema|api|object|application|secret|sensitive|seal|vault|sops|values|layer|fleet|declared|capability|` +
		`chart|kustomize|manifest|argocd|appset|project|update|exec|lookup)-[a-z-]+|lookup|nondeterministic|duplicate-key|unknown-hook)$`)
)

func (c Check) mayReport(rule string) bool {
	switch c.Kind {
	case "validate":
		return validateRule.MatchString(rule)
	case "policy":
		return !builtinRule.MatchString(rule)
	case "exec":
		return strings.HasPrefix(rule, "exec-") || strings.Contains(rule, "/") && (c.Name == "" || strings.HasPrefix(rule, c.Name+"/"))
	}
	return false
}

// IsPartial reports whether a finding says that a check left something out, even if it holds nothing.
func IsPartial(f finding.Finding) bool {
	return slices.Contains([]string{"schema-missing", "policy-partial-cluster", "exec-partial", "exec-failed", "exec-untrusted", "sops-unread"}, f.Rule)
}

func (r Report) mayHide(w *Waiver) bool {
	switch kind, _, _ := strings.Cut(r.Rule, "-"); kind {
	case "schema":
		return strings.HasPrefix(w.Rule, "schema-") && w.Objects.match(r.Object)
	case "sops":
		// The Application was rendered with placeholders.
		return true
	default:
		return Check{Kind: kind}.mayReport(w.Rule)
	}
}
