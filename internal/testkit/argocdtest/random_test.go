//go:build servers && linux

package argocdtest

import (
	"archive/tar"
	"bytes"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/sluice-run/sluice/internal/report"
	"github.com/sluice-run/sluice/internal/testkit/randomsync"
	"github.com/sluice-run/sluice/internal/testkit/servertest"
)

var (
	seed   = flag.Uint64("seed", 1, "the seed of TestRandomEdits and TestGeneratedSources")
	rounds = flag.Int("rounds", 5, "how many rounds of edits TestRandomEdits makes")
)

func TestRandomEdits(t *testing.T) {
	home, repo := startCluster(t, "in-cluster"), startRepository(t)
	home.kubectl(t, "", "create", "namespace", randomsync.SharedNamespace)
	live := &liveTrial{t: t, argo: startArgoCD(t, home), repo: repo}
	var tally randomsync.Tally
	check(t, randomsync.Trial{Seed: *seed, Rounds: *rounds, URL: repo.url, Sluice: live, ArgoCD: live}.Run(&tally))
	t.Log(tally)
}

// liveTrial connects a randomsync.Trial to the real Sluice and Argo CD.
type liveTrial struct {
	t            *testing.T
	argo         argoCD
	repo         *repository
	bootstrapped bool
}

func (l *liveTrial) Run(source randomsync.Files, allowRemoval bool) (*report.Report, randomsync.Files) {
	t := l.t
	l.repo.git(t, "rm", "-r", "--quiet", ".")
	for name, content := range source {
		l.repo.write(t, name, content)
	}
	l.repo.push(t)
	file := filepath.Join(t.TempDir(), "report.json")
	cmd := l.repo.hydrate("--report="+file, fmt.Sprint("--allow-removal=", allowRemoval))
	_, failure := try(cmd)
	text, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(errors.Join(err, failure))
	}
	var result report.Report
	check(t, json.Unmarshal(text, &result))
	if status := cmd.ProcessState.ExitCode(); status > 1 || result.Failed() != (status == 1) {
		t.Fatalf("the exit status %d doesn't match the report: %v", status, failure)
	}
	return &result, l.branchFiles()
}

func (l *liveTrial) branchFiles() randomsync.Files {
	archive, err := exec.Command("git", "-C", l.repo.dir, "archive", l.repo.tip(l.t, "rendered")).Output()
	check(l.t, err)
	files := randomsync.Files{}
	for reader := tar.NewReader(bytes.NewReader(archive)); ; {
		header, err := reader.Next()
		if errors.Is(err, io.EOF) {
			return files
		}
		check(l.t, err)
		content, err := io.ReadAll(reader)
		check(l.t, err)
		if header.Typeflag == tar.TypeReg {
			files[header.Name] = string(content)
		}
	}
}

func resourcesByKind() map[string]schema.GroupVersionResource {
	return map[string]schema.GroupVersionResource{
		"Application":              {Group: "argoproj.io", Version: "v1alpha1", Resource: "applications"},
		"ApplicationSet":           {Group: "argoproj.io", Version: "v1alpha1", Resource: "applicationsets"},
		"CustomResourceDefinition": {Group: "apiextensions.k8s.io", Version: "v1", Resource: "customresourcedefinitions"},
		"Deployment":               {Group: "apps", Version: "v1", Resource: "deployments"},
		"StatefulSet":              {Group: "apps", Version: "v1", Resource: "statefulsets"},
		"ConfigMap":                {Version: "v1", Resource: "configmaps"},
		"Namespace":                {Version: "v1", Resource: "namespaces"},
		"PersistentVolumeClaim":    {Version: "v1", Resource: "persistentvolumeclaims"},
		"Secret":                   {Version: "v1", Resource: "secrets"},
	}
}

// read returns the objects that Argo CD manages, and an error if one is being deleted.
func (l *liveTrial) read() (randomsync.Cluster, error) {
	cluster := randomsync.Cluster{}
	for _, resource := range resourcesByKind() {
		for _, live := range l.argo.list(l.t, resource.Group, resource.Version, resource.Resource) {
			text, err := live.MarshalJSON()
			check(l.t, err)
			object, err := randomsync.ParseObject(text)
			check(l.t, err)
			if live.GetDeletionTimestamp() != nil {
				return nil, fmt.Errorf("%s is being deleted", object.Key)
			}
			if object.IsManaged() {
				cluster[object.Key] = object
			}
		}
	}
	return cluster, nil
}

// Await waits until each Application on the branch has been compared with its tip, and neither Argo CD nor the model has more to do.
// It can't wait for Synced, which an Application never is while Prune=false keeps one of its objects.
func (l *liveTrial) Await(branch randomsync.Branch) (cluster randomsync.Cluster) {
	t, tip := l.t, l.repo.tip(l.t, "rendered")
	if !l.bootstrapped {
		l.argo.kubectl(t, l.repo.published(t, randomsync.BootstrapFile), "apply", "-f", "-")
		l.bootstrapped = true
	}
	servertest.Await(t, func() (err error) {
		for name, app := range l.argo.applications(t) {
			if branch.Has(randomsync.Key{Kind: "Application", Namespace: "argocd", Name: name}) && (app.revision() != tip || app.Operation != nil) {
				return fmt.Errorf("%s is syncing, or is not at %s: %+v\n%s", name, tip, app.Status, branch)
			}
		}
		if cluster, err = l.read(); err != nil {
			return err
		}
		return cluster.Unsettled(branch)
	})
	return cluster
}

// Abandon deletes the objects without a cascade. A Namespace may still be in use, so it only loses its annotations.
func (l *liveTrial) Abandon(keys []randomsync.Key) {
	t := l.t
	// An ApplicationSet would bring back its Applications, so it goes first.
	for _, sets := range []bool{true, false} {
		for _, key := range keys {
			if sets != (key.Kind == "ApplicationSet") {
				continue
			}
			client := l.argo.client.Resource(resourcesByKind()[key.Kind]).Namespace(key.Namespace)
			strip := func(field string) {
				_, err := client.Patch(t.Context(), key.Name, types.MergePatchType, fmt.Appendf(nil, `{"metadata": {%q: null}}`, field), metav1.PatchOptions{})
				check(t, err)
			}
			options := metav1.DeleteOptions{}
			switch key.Kind {
			case "Namespace":
				strip("annotations")
				continue
			case "Application":
				strip("finalizers")
			case "ApplicationSet":
				options.PropagationPolicy = new(metav1.DeletePropagationOrphan)
			}
			check(t, client.Delete(t.Context(), key.Name, options))
		}
		servertest.Await(t, func() error {
			_, err := l.read()
			return err
		})
	}
}
