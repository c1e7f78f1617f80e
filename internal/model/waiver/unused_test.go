package waiver

import (
	"testing"

	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/finding"
)

func TestAWaiverIsUnusedOnlyIfAllOfItWasChecked(t *testing.T) {
	const schema = "schema-required"
	web := application.ID{Cluster: "east", Name: "web"}
	partial := func(rule, object string) []Report {
		return []Report{{web, finding.Finding{Rule: rule, Object: object}}}
	}
	for name, c := range map[string]struct {
		rule           string
		apps, clusters []string
		coverage       Coverage
		isUnused       bool
	}{
		"all was checked":                   {rule: schema, isUnused: true},
		"its Application is gone":           {rule: schema, apps: []string{"old"}, isUnused: true},
		"its Application is held":           {rule: schema, apps: []string{"w*"}, coverage: Coverage{Held: []application.ID{web}}},
		"another is held":                   {rule: schema, apps: []string{"db"}, coverage: Coverage{Held: []application.ID{web}}, isUnused: true},
		"its cluster is unreadable":         {rule: schema, apps: []string{"db"}, coverage: Coverage{Held: []application.ID{{Cluster: "west"}}}},
		"its destination is unknown":        {rule: schema, clusters: []string{"west"}, coverage: Coverage{Held: []application.ID{{Name: "db"}}}},
		"a failure may hide it":             {rule: schema, apps: []string{"web", "db"}, coverage: Coverage{Incomplete: true}},
		"a failure may hide another match":  {rule: schema, apps: []string{"w*"}, coverage: Coverage{Incomplete: true}},
		"a failure may hide any":            {rule: schema, coverage: Coverage{Incomplete: true}},
		"checked despite a failure":         {rule: schema, apps: []string{"web"}, coverage: Coverage{Incomplete: true}, isUnused: true},
		"another instance may have one":     {rule: schema, apps: []string{"web"}, coverage: Coverage{Incomplete: true, SharesNames: true}},
		"the cluster settles the instance":  {rule: schema, apps: []string{"web"}, clusters: []string{"east"}, coverage: Coverage{Incomplete: true, SharesNames: true}, isUnused: true},
		"it is skipped":                     {rule: schema, apps: []string{"d*"}, coverage: Coverage{Skipped: []string{"db"}}},
		"another is skipped":                {rule: schema, apps: []string{"old"}, coverage: Coverage{Skipped: []string{"db"}}, isUnused: true},
		"its parent may be skipped":         {rule: schema, apps: []string{"db"}, coverage: Coverage{SkipsParents: true}},
		"validate didn't run":               {rule: schema, coverage: Coverage{Missed: []Check{{Kind: "validate"}}}},
		"a policy didn't run":               {rule: "no-latest", coverage: Coverage{Missed: []Check{{"policy", "rules"}}}},
		"other checks didn't run":           {rule: schema, coverage: Coverage{Missed: []Check{{"policy", "rules"}, {"exec", "lint"}}}, isUnused: true},
		"its tool didn't run":               {rule: "lint/x", coverage: Coverage{Missed: []Check{{"exec", "lint"}}}},
		"another tool didn't run":           {rule: "scan/x", coverage: Coverage{Missed: []Check{{"exec", "lint"}}}, isUnused: true},
		"an object has no schema":           {rule: schema, coverage: Coverage{Partial: partial("schema-missing", "Widget/a")}},
		"no schema, but another rule":       {rule: "lookup", coverage: Coverage{Partial: partial("schema-missing", "Widget/a")}, isUnused: true},
		"cluster rules didn't run":          {rule: "main.cluster_deny", coverage: Coverage{Partial: partial("policy-partial-cluster", "")}},
		"the other owner of an object fell": {rule: "object-owned-twice", apps: []string{"db"}, coverage: Coverage{Held: []application.ID{web}}},
	} {
		c.coverage.Listed = []application.ID{web}
		set := Set{{Rule: c.rule, Applications: Compile(c.apps...), Clusters: Compile(c.clusters...)}}
		if got := len(set.UnusedWarnings(c.coverage)) == 1; got != c.isUnused {
			t.Errorf("%s: unused is %v", name, got)
		}
	}
}
