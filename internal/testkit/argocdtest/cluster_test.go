//go:build servers && linux

package argocdtest

import (
	"os"
	"os/exec"
	"path"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"

	"github.com/sluice-run/sluice/internal/runtimes/kubernetes/kubetest"
	"github.com/sluice-run/sluice/internal/testkit/servertest"
)

// cluster is an API server with the controllers that deletion needs. Nothing else writes to an object, and no Pod runs.
type cluster struct {
	*kubetest.Server
	name   string
	client *dynamic.DynamicClient
	// plugins is the folder where the repo server looks for plugin sockets.
	plugins string
	// repoServer is nil until one is started.
	repoServer *os.Process
}

func startCluster(t *testing.T, name string) *cluster {
	t.Helper()
	server := kubetest.Start(t)
	client, err := dynamic.NewForConfig(server.Config)
	check(t, err)
	c := &cluster{Server: server, name: name, client: client, plugins: t.TempDir()}
	// The garbage collector looks for new kinds only twice a minute.
	c.kubectl(t, "", "create", "--validate=false", "-f", os.Getenv(crdsVariable)+"/application-crd.yaml",
		"-f", os.Getenv(crdsVariable)+"/applicationset-crd.yaml", "-f", os.Getenv(crdsVariable)+"/appproject-crd.yaml")
	// kubectl fails, rather than waits, on a CRD that has no conditions yet.
	servertest.Await(t, func() error {
		_, err := try(c.command("kubectl", "wait", "--for=condition=Established", "crd", "--all"))
		return err
	})
	servertest.Serve(t, nil, "kube-controller-manager", "--kubeconfig="+server.Kubeconfig, "--secure-port=0", "--leader-elect=false",
		"--controllers=garbage-collector-controller,namespace-controller,persistentvolumeclaim-protection-controller")
	return c
}

// command is a program whose kubectl reaches this cluster.
func (c *cluster) command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	cmd.Env = append(os.Environ(), "KUBECONFIG="+c.Kubeconfig)
	return cmd
}

func (c *cluster) kubectl(t *testing.T, stdin string, args ...string) string {
	t.Helper()
	cmd := c.command("kubectl", args...)
	cmd.Stdin = strings.NewReader(stdin)
	return run(t, cmd)
}

func (c *cluster) list(t *testing.T, group, version, resource string) []unstructured.Unstructured {
	t.Helper()
	list, err := c.client.Resource(schema.GroupVersionResource{Group: group, Version: version, Resource: resource}).List(t.Context(), metav1.ListOptions{})
	check(t, err)
	return list.Items
}

// workloads lists the objects that the example fleet can create, as cluster/namespace/Kind/name. A Namespace is listed under itself.
func workloads(t *testing.T, clusters ...*cluster) map[string]*unstructured.Unstructured {
	t.Helper()
	found := map[string]*unstructured.Unstructured{}
	for _, c := range clusters {
		for _, kind := range [][2]string{
			{"", "namespaces"}, {"", "configmaps"}, {"", "services"},
			{"apps", "deployments"}, {"networking.k8s.io", "networkpolicies"}, {"policy", "poddisruptionbudgets"},
		} {
			for _, object := range c.list(t, kind[0], "v1", kind[1]) {
				namespace := object.GetNamespace()
				if namespace == "" {
					namespace = object.GetName()
				}
				if namespace != "default" && namespace != "argocd" && !strings.HasPrefix(namespace, "kube-") {
					// A sync applies every object of its Application, which can change these fields even if the object stays the same.
					object.SetResourceVersion("")
					object.SetManagedFields(nil)
					unstructured.RemoveNestedField(object.Object, "metadata", "annotations", "kubectl.kubernetes.io/last-applied-configuration")
					found[path.Join(c.name, namespace, object.GetKind(), object.GetName())] = &object
				}
			}
		}
	}
	return found
}

// web reads a field of the example fleet's Deployment.
func (c *cluster) web(t *testing.T, field string) string {
	t.Helper()
	return c.kubectl(t, "", "get", "--namespace=web", "deployment/web", "--output=jsonpath={"+field+"}")
}
