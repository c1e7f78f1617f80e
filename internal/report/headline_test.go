package report

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/sluice-run/sluice/internal/base/redact"
	"github.com/sluice-run/sluice/internal/model/change"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/task"
)

// on makes changes on the clusters c1 to cN. Each is written "[held] ACTION GROUP/KIND/NAMESPACE/NAME", with @ for the cluster's name.
func on(clusters int, texts ...string) (changes []change.Change) {
	for i := range clusters {
		cluster := fmt.Sprint("c", i+1)
		for _, text := range texts {
			text, held := strings.CutPrefix(strings.ReplaceAll(text, "@", cluster), "held ")
			action, object, _ := strings.Cut(text, " ")
			parts := strings.SplitN(object, "/", 4)
			changes = append(changes, change.Change{
				Cluster: cluster, Application: "shop-" + cluster, Action: change.Action(action), Held: held,
				Group: parts[0], Kind: parts[1], Namespace: parts[2], Name: parts[3],
			})
		}
	}
	return changes
}

func TestHeadline(t *testing.T) {
	const deleteVolume = "delete /PersistentVolumeClaim/shop/data"
	held := func(names ...string) (apps []Application) {
		for _, name := range names {
			apps = append(apps, Application{Cluster: "c1", Name: name, Status: task.Held})
		}
		return apps
	}
	for _, c := range []struct {
		want   string
		report Report
	}{
		{"a sync changes nothing", Report{}},
		{"restarts 3 workloads on 12 clusters, deletes 1 volume", Report{Changes: slices.Concat(
			on(12, "restart apps/Deployment/shop/web", "restart apps/StatefulSet/shop/db", "restart apps/DaemonSet/shop/log"), on(1, deleteVolume))}},
		{"deletes 1 volume on 40 clusters", Report{Changes: on(40, deleteVolume)}},
		{"restarts 2 workloads on 3 clusters", Report{Changes: on(3, "restart apps/Deployment/shop/web-@", "restart apps/Deployment/@/@-api")}},
		// These names contain a cluster's by chance.
		{"restarts 2 workloads on 3 clusters", Report{Changes: on(3, "restart apps/Deployment/shop/to-c1", "restart apps/Deployment/shop/to-c2")}},
		{"deletes 2 volumes", Report{Changes: on(1, deleteVolume, "delete /PersistentVolumeClaim/other/data")}},
		{"creates 2 Applications and 1 other object on 2 clusters, updates 1 object on 2 clusters", Report{Changes: on(2,
			"create argoproj.io/Application/argocd/shop-@", "create /Secret/shop/key", "update /Namespace//shop")}},
		{"deletes 1 volume, 1 namespace, 1 CRD, 1 StatefulSet, 1 Secret, 1 Application, 1 custom resource, 1 workload and 2 other objects", Report{Changes: on(1,
			"delete /Service/a/a", "delete networking.k8s.io/Ingress/a/a", "delete apps/Deployment/a/a", "delete example.com/Secret/a/a", "delete argoproj.io/Application/a/a",
			"delete /Secret/a/a", "delete apps/StatefulSet/a/a", "delete apiextensions.k8s.io/CustomResourceDefinition//a", "delete /Namespace//a", "delete /PersistentVolume//a")}},
		{"deletes 1 volume on 1 cluster and 1 other object on 9 clusters", Report{Changes: slices.Concat(on(1, deleteVolume), on(9, "delete /ConfigMap/shop/a"))}},
		{"replaces 1 StatefulSet", Report{Changes: on(1, "replace apps/StatefulSet/shop/db")}},
		{"updates 1 object; holds a change that deletes 1 volume", Report{Changes: on(1, "update /ConfigMap/a/a", "held "+deleteVolume), Applications: held("shop-c1")}},
		{"a sync changes nothing; holds 1 update on 2 clusters that the API server would refuse", Report{Changes: on(2, "held refused apps/Deployment/shop/web")}},
		{"sends 1 update that the API server would refuse", Report{Changes: on(1, "refused apps/Deployment/shop/web")}},
		{"a sync changes nothing; holds 2 Applications and 1 cluster", Report{
			Applications: held("a", "b"), Findings: []Finding{{Severity: finding.Error, Clusters: []string{"c2"}}, {Severity: finding.Error, Clusters: []string{"c2"}}}}},
		{"a sync changes nothing; holds a change that deletes 1 Application; holds 1 other Application", Report{
			Changes: on(1, "held delete argoproj.io/Application/argocd/a"), Applications: held("a", "b")}},
	} {
		c.report.Planned = true
		if got := c.report.Plan().Headline; got != c.want {
			t.Errorf("got  %s\nwant %s", got, c.want)
		}
	}
}

// everyForm returns a report as each format that has the headline prints it.
func everyForm(t *testing.T, r *Report) map[string]string {
	var terminal, log strings.Builder
	Terminal{Writer: &terminal}.Summary(r, 0)
	NewLog(&log, false).Summary(r, 0)
	encoded, err := r.JSON()
	if err != nil || !json.Valid(encoded) {
		t.Fatalf("%v: %s", err, encoded)
	}
	return map[string]string{"terminal": terminal.String(), "log": log.String(), "Markdown": string(r.Markdown(nil)), "JSON": string(encoded)}
}

func TestHeadlineIsShownOnlyIfThereIsAPlan(t *testing.T) {
	for _, planned := range []bool{false, true} {
		for form, text := range everyForm(t, &Report{Planned: planned}) {
			if strings.Contains(text, "a sync changes nothing") != planned || !planned && (strings.Contains(text, "Plan") || strings.Contains(text, "headline")) {
				t.Errorf("%s, planned %t: %s", form, planned, text)
			}
		}
	}
}

func TestChangesHideSensitiveValues(t *testing.T) {
	collector := NewCollector()
	collector.Secrets = &redact.Set{}
	collector.Secrets.Declare("hunter2")
	collector.AddChanges(on(1, "delete /ConfigMap/hunter2/a-hunter2"))
	for form, text := range everyForm(t, collector.Report()) {
		if strings.Contains(text, "hunter2") || !strings.Contains(text, "deletes 1 object") {
			t.Errorf("%s: %s", form, text)
		}
	}
}

func TestPlanListsTheMostDangerousFirst(t *testing.T) {
	r := &Report{Planned: true, Changes: slices.Concat(
		on(5, "create /ConfigMap/shop/new", "restart apps/Deployment/shop/web-@", "held delete /PersistentVolumeClaim/shop/data", "held delete /Namespace//shop"),
		on(1, "delete /Service/shop/old-@", "held refused apps/Deployment/shop/api", "replace batch/Job/shop/migrate", "delete argoproj.io/Application/argocd/old"),
	)}
	const want = `  delete (held)   PersistentVolumeClaim/shop/data in shop-<cluster> on 5 clusters: c1, c2, c3 and 2 more
  delete (held)   Namespace/shop in shop-<cluster> on 5 clusters: c1, c2, c3 and 2 more
  delete          Application/argocd/old on c1
  delete          Service/shop/old-c1 in shop-c1 on c1
  replace         Job/shop/migrate in shop-c1 on c1
  refused (held)  Deployment/shop/api in shop-c1 on c1
  restart         Deployment/shop/web-<cluster> in shop-<cluster> on 5 clusters: c1, c2, c3 and 2 more

`
	if _, got, _ := strings.Cut(everyForm(t, r)["terminal"], "\n"); !strings.HasPrefix(got, want) {
		t.Errorf("got:\n%s", got)
	}
}

func TestLongPlanIsShortenedUnlessVerbose(t *testing.T) {
	r := &Report{Planned: true, Changes: on(1, "delete /PersistentVolumeClaim/shop/zz ```\n::x \x1b[2J ##[y]")}
	for i := range 2000 {
		r.Changes = append(r.Changes, on(1, fmt.Sprint("delete /ConfigMap/shop/", i, strings.Repeat("x", 500)))...)
	}
	forms := everyForm(t, r)
	if text := forms["terminal"]; !strings.Contains(text, "and 1993 more") || !strings.Contains(text, "zz ``` ::x  [2J ## [y] in") {
		t.Errorf("the terminal got %s", text)
	}
	if text := forms["Markdown"]; len(text) > commentLimit/7 || !strings.Contains(text, "and 1981 more") || !strings.Contains(text, "````text\ndelete  PersistentVolumeClaim") {
		t.Errorf("the Markdown has %d bytes: %s", len(text), text)
	}
	var verbose strings.Builder
	Terminal{Writer: &verbose, Verbose: true}.Summary(r, 0)
	if got := strings.Count(verbose.String(), "\n  delete "); got != 2001 {
		t.Errorf("-v lists %d changes", got)
	}
}
