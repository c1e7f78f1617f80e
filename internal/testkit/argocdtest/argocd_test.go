//go:build servers && linux

package argocdtest

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/sluice-run/sluice/internal/testkit/servertest"
)

// resync is how often Argo CD compares each Application.
const resync = 4 * time.Second

const installation = `
{apiVersion: v1, kind: Namespace, metadata: {name: argocd}}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: argocd-cm, namespace: argocd, labels: {app.kubernetes.io/part-of: argocd}}
---
apiVersion: v1
kind: Secret
metadata: {name: argocd-secret, namespace: argocd, labels: {app.kubernetes.io/part-of: argocd}}
stringData: {server.secretkey: test}
---
apiVersion: argoproj.io/v1alpha1
kind: AppProject
metadata: {name: default, namespace: argocd}
spec:
  sourceRepos: ["*"]
  destinations: [{server: "*", namespace: "*"}]
  clusterResourceWhitelist: [{group: "*", kind: "*"}]
`

const registration = `---
apiVersion: v1
kind: Secret
metadata: {name: %[1]s, namespace: argocd, labels: {argocd.argoproj.io/secret-type: cluster}}
stringData: {name: %[1]s, server: %q, config: %q}
`

// argoCD is an Argo CD installation and the cluster that it runs in.
type argoCD struct{ *cluster }

// startArgoCD uses Argo CD's default settings, but polls git every few seconds. Nothing asks it to refresh or to sync.
func startArgoCD(t *testing.T, home *cluster, managed ...*cluster) argoCD {
	t.Helper()
	objects := "---" + installation + fmt.Sprintf(registration, home.name, "https://kubernetes.default.svc", "{}")
	for _, c := range managed {
		authority, err := os.ReadFile(c.Config.CAFile)
		check(t, err)
		config, err := json.Marshal(map[string]any{"bearerToken": c.Config.BearerToken, "tlsClientConfig": map[string][]byte{"caData": authority}})
		check(t, err)
		objects += fmt.Sprintf(registration, c.name, c.Config.Host, config)
	}
	home.kubectl(t, objects, "create", "-f", "-")

	redis, repoServer := home.startRepoServer(t, "--revision-cache-expiration=1s")
	home.component(t, "application-controller", "--namespace=argocd", "--metrics-port=0", "--redis="+redis,
		"--repo-server="+repoServer, "--repo-server-plaintext", fmt.Sprint("--app-resync=", resync.Seconds()), "--app-resync-jitter=0")
	home.startSetController(t, repoServer, "--enable-progressive-syncs")
	return argoCD{home}
}

// component runs a part of Argo CD as if it were in the cluster.
func (c *cluster) component(t *testing.T, name string, args ...string) *os.Process {
	t.Helper()
	return servertest.Serve(t, []string{
		"ARGOCD_BINARY_NAME=argocd-" + name, "KUBECONFIG=" + c.Kubeconfig, "ARGOCD_FAKE_IN_CLUSTER=true",
		"ARGOCD_GPG_ENABLED=false", "ARGOCD_ASK_PASS_SOCK=askpass.sock", "ARGOCD_PLUGINSOCKFILEPATH=" + c.plugins,
	}, "argocd", append(args, "--loglevel=warn")...)
}

func (c *cluster) startRepoServer(t *testing.T, flags ...string) (redis, repoServer string) {
	t.Helper()
	redis = servertest.Listen(t, func(port string) {
		servertest.Serve(t, nil, "redis-server", "--bind", "127.0.0.1", "--port", port, "--save", "", "--loglevel", "nothing")
	})
	return redis, servertest.Listen(t, func(port string) {
		c.repoServer = c.component(t, "repo-server", append(flags, "--address=127.0.0.1", "--port="+port, "--metrics-address=127.0.0.1", "--metrics-port=0",
			"--disable-tls", "--redis="+redis)...)
	})
}

// startPlugin runs a config management plugin beside the repo server.
func (c *cluster) startPlugin(t *testing.T, name, definition string) {
	t.Helper()
	config := t.TempDir()
	check(t, os.WriteFile(filepath.Join(config, "plugin.yaml"), []byte(definition), 0o644))
	c.component(t, "cmp-server", "--config-dir-path="+config)
	servertest.Await(t, func() error {
		_, err := os.Stat(filepath.Join(c.plugins, name+".sock"))
		return err
	})
}

func (c *cluster) startSetController(t *testing.T, repoServer string, flags ...string) {
	t.Helper()
	c.component(t, "applicationset-controller", append(flags, "--namespace=argocd", "--metrics-addr=0", "--probe-addr=0", "--webhook-addr=127.0.0.1:0",
		"--argocd-repo-server="+repoServer, "--repo-server-plaintext")...)
}

// whileComparing calls act while Argo CD is in the middle of comparing every Application, as happens with a slow git host.
func (a argoCD) whileComparing(t *testing.T, act func()) {
	t.Helper()
	check(t, a.repoServer.Signal(syscall.SIGSTOP))
	time.Sleep(2*resync + time.Second)
	resumed := make(chan error, 1)
	time.AfterFunc(resync, func() { resumed <- a.repoServer.Signal(syscall.SIGCONT) })
	act()
	check(t, <-resumed)
}

type application struct {
	metav1.ObjectMeta `json:"metadata"`
	Operation         *struct{} `json:"operation"`
	Status            struct {
		SourceType   string   `json:"sourceType"`
		SourceTypes  []string `json:"sourceTypes"`
		ReconciledAt string   `json:"reconciledAt"`
		Sync         struct {
			Status    string   `json:"status"`
			Revision  string   `json:"revision"`
			Revisions []string `json:"revisions"`
		} `json:"sync"`
		Conditions []struct {
			Message string `json:"message"`
		} `json:"conditions"`
	} `json:"status"`
}

// tool returns the source type that Argo CD last rendered the Application with.
func (a application) tool() string {
	if len(a.Status.SourceTypes) > 0 {
		return a.Status.SourceTypes[0]
	}
	return a.Status.SourceType
}

func (a application) revision() string {
	if len(a.Status.Sync.Revisions) > 0 {
		return a.Status.Sync.Revisions[0]
	}
	return a.Status.Sync.Revision
}

func (a application) synced() error {
	if a.Status.Sync.Status != "Synced" || a.Operation != nil || a.DeletionTimestamp != nil || len(a.Status.Conditions) > 0 {
		return fmt.Errorf("%s has not finished syncing: %+v, syncing: %t, deleted: %v", a.Name, a.Status, a.Operation != nil, a.DeletionTimestamp)
	}
	return nil
}

func (a argoCD) applications(t *testing.T) map[string]application {
	t.Helper()
	found := map[string]application{}
	for _, object := range a.list(t, "argoproj.io", "v1alpha1", "applications") {
		var app application
		check(t, runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &app))
		found[app.Name] = app
	}
	return found
}

// awaitAll waits until there are Applications and condition returns nil for all of them.
func (a argoCD) awaitAll(t *testing.T, condition func(application) error) {
	t.Helper()
	servertest.Await(t, func() error {
		var errs []error
		for _, app := range a.applications(t) {
			errs = append(errs, condition(app))
		}
		if len(errs) == 0 {
			return errors.New("there are no Applications")
		}
		return errors.Join(errs...)
	})
}

// awaitBranch waits until every Application is synced to the tip of the branch.
// A parent is synced only when it has exactly the children that it should.
func (a argoCD) awaitBranch(t *testing.T, r *repository) {
	t.Helper()
	tip := r.tip(t, "rendered")
	a.awaitAll(t, func(app application) error {
		if app.revision() != tip || app.tool() != "Directory" {
			return fmt.Errorf("%s is not at %s: %+v", app.Name, tip, app.Status)
		}
		if owner, _, _ := strings.Cut(app.Annotations["argocd.argoproj.io/tracking-id"], ":"); app.Name != "sluice.rendered" && !strings.HasPrefix(owner, "sluice.rendered") {
			return fmt.Errorf("%s belongs to %q", app.Name, owner)
		}
		return app.synced()
	})
}
