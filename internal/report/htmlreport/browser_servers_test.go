//go:build servers && linux

package htmlreport

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	planned "github.com/sluice-run/sluice/internal/model/change"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/report"
	"github.com/sluice-run/sluice/internal/report/diff"
	"github.com/sluice-run/sluice/internal/task"
)

const markup = `</script><img src=x onerror="alert(1)"> & ü`

const block = "removal {\n  applications = [\"<img src=x>\"]\n}"

// largeRun has 30 elements on 500 clusters. One Application is held, and one element changes 40 objects everywhere.
func largeRun() Run {
	r := &report.Report{
		Findings: []report.Finding{{Rule: "template-error", Severity: finding.Error, Message: markup, Remedy: "Add this:\n\n" + block, Applications: []string{"element-3-cluster-77"}, Clusters: []string{"cluster-77"}, Objects: []string{}}},
		Tasks: []report.Task{
			{Name: "fleet", Kind: "cascade", Status: report.Succeeded, Started: time.Now(), Seconds: 1},
			{Name: "manifests", Kind: "render", Status: report.Succeeded, Started: time.Now(), Seconds: 2, After: []string{"fleet"}},
			{Name: "rules", Kind: "policy", Status: report.Skipped, After: []string{"manifests"}},
		},
	}
	edit := diff.Change{
		Action: diff.Edit, Application: "element-0-" + diff.Placeholder, Object: &diff.Object{Kind: "Deployment", Name: "web"},
		Fields: []diff.Field{{Path: "image", Before: []byte(`"nginx:1"`), After: []byte(`"nginx:2"`)}},
	}
	for c := range 500 {
		cluster := fmt.Sprint("cluster-", c)
		for e := range 30 {
			a := report.Application{Name: fmt.Sprintf("element-%d-%s", e, cluster), Cluster: cluster, Status: task.Rendered}
			if slices.Contains(r.Findings[0].Applications, a.Name) {
				a.Status = task.Held
			}
			r.Applications = append(r.Applications, a)
		}
		edit.Clusters, edit.Applications = append(edit.Clusters, cluster), append(edit.Applications, diff.Ref{Name: "element-0-" + cluster, Cluster: cluster})
		// No two clusters share these objects, which makes the longest list.
		for i := range 40 {
			r.Changes = append(r.Changes, planned.Change{Cluster: cluster, Application: "element-0-" + cluster, Kind: "ConfigMap", Name: fmt.Sprint("map-", c, "-", i), Action: planned.Update})
		}
	}
	r.Planned, r.Changes = true, append(r.Changes, planned.Change{
		Cluster: "cluster-77", Application: "element-3-cluster-77", Kind: "PersistentVolumeClaim", Name: markup, Action: planned.Delete, Held: true,
	})
	return Run{Title: "sluice diff", Source: "the working tree", Report: r, Diff: &diff.Diff{Changes: []diff.Change{edit}}}
}

func TestReportInChromium(t *testing.T) {
	page, err := Page(largeRun())
	if err != nil {
		t.Fatal(err)
	}
	posted := make(chan map[string]string, 1)
	mux := http.NewServeMux()
	mux.Handle("GET /", http.FileServer(http.Dir("testdata")))
	mux.HandleFunc("GET /report", func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(page) })
	mux.HandleFunc("POST /seen", func(_ http.ResponseWriter, r *http.Request) {
		var seen map[string]string
		_ = json.NewDecoder(r.Body).Decode(&seen) // A bad body fails the comparison below.
		posted <- seen
	})
	server := httptest.NewServer(mux)
	defer server.Close()

	// The counts are of cells, findings and changes.
	want := map[string]string{
		"at first": "15000 1 1", "searched by name": "11 0 0", "searched in changes": "500 0 1", "only held": "1 1 0", "one selected": "15000 0 1",
		"first row": "cluster-77", "tasks": "3 2", "message": markup, "injected elements": "0",
		"headline": "Plan: updates 20000 objects on 500 clusters; holds a change that deletes 1 volume", "block": block,
		"plan": "20001 40", "first in plan": "PersistentVolumeClaim/" + markup, "plan searched": "1 of 20001", "plan of one": "40 of 20001",
		"light": "rgb(244, 245, 247)", "dark": "rgb(16, 20, 25)",
	}
	stop := browse(t, server.URL+"/visit.html")
	select {
	case seen := <-posted:
		stop()
		if difference := cmp.Diff(want, seen); difference != "" {
			t.Error(difference)
		}
	case <-time.After(3 * time.Minute):
		t.Fatalf("Chromium never finished:\n%s", stop())
	}
}

func browse(t *testing.T, url string) (stop func() (log string)) {
	// t.TempDir would fail the test if a Chromium process wrote a file while exiting.
	profile, err := os.MkdirTemp("", "chromium")
	if err != nil {
		t.Fatal(err)
	}
	args := []string{
		"--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking", "--disable-component-update", "--disable-sync",
		"--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--window-size=1400,1000", "--user-data-dir=" + profile,
		// Without a debugging port, Chromium would quit as soon as the page has loaded.
		"--remote-debugging-port=0",
	}
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox")
	}
	var log bytes.Buffer
	browser := exec.Command("chromium", append(args, url)...)
	browser.Stderr, browser.WaitDelay, browser.SysProcAttr = &log, 5*time.Second, &syscall.SysProcAttr{Setpgid: true}
	if err := browser.Start(); err != nil {
		t.Fatal(err)
	}
	return func() string {
		_ = syscall.Kill(-browser.Process.Pid, syscall.SIGKILL)
		_, _ = browser.Wait(), os.RemoveAll(profile)
		return log.String()
	}
}
