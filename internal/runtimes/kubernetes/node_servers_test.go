//go:build servers && linux

package kubernetes

import (
	"archive/tar"
	"bytes"
	"io"
	"net"
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"github.com/sluice-run/sluice/internal/runtimes/kubernetes/kubetest"
)

const (
	nodeAddress = "10.96.0.1"

	sluiceImage = "localhost/sluice:test"
	// toolImage has busybox and no Sluice.
	toolImage = "localhost/tool:test"
	// otherImage pretends to be another release of Sluice.
	otherImage = "localhost/sluice:other"
)

// node is a whole cluster on one machine. Its files are under /run, which isolate.sh made private.
type node struct{ *kubetest.Server }

func startNode(t *testing.T) node {
	mustBeIsolated(t)
	save(t, "/run/cni/10-pods.conflist", `{"cniVersion": "1.0.0", "name": "pods", "plugins": [{"type": "bridge", "bridge": "pods", "isDefaultGateway": true,
		"ipam": {"type": "host-local", "subnet": "10.244.0.0/24"}}]}`)
	daemon(t, "containerd", "--config", "testdata/containerd.toml")
	n := node{kubetest.Start(t, "--kubelet-preferred-address-types=InternalIP")}
	n.serveAsService(t)
	kubeconfig := "--kubeconfig=" + n.Kubeconfig
	daemon(t, "kube-controller-manager", kubeconfig, "--secure-port=0", "--leader-elect=false", "--root-ca-file="+n.Config.CAFile, "--kube-api-qps=200",
		"--controllers=job,cronjob,ttl-after-finished,garbagecollector,serviceaccount,root-ca-cert-publisher,resourcequota,nodelifecycle")
	daemon(t, "kube-scheduler", kubeconfig, "--secure-port=0", "--leader-elect=false")

	busybox := map[string]string{"bin/busybox": onPath(t, "busybox")}
	load(t, "localhost/pause:test", busybox, "/bin/busybox", "sleep", "1d")
	load(t, toolImage, busybox)
	load(t, otherImage, map[string]string{"bin/busybox": onPath(t, "busybox"), "bin/sluice": "testdata/other-sluice"})
	release := map[string]string{"usr/local/bin/sluice": onPath(t, "sluice"), "usr/bin/git": onPath(t, "git")}
	for _, library := range regexp.MustCompile(`/(\S+) \(`).FindAllStringSubmatch(output(t, "ldd", onPath(t, "git")), -1) {
		release[library[1]] = "/" + library[1]
	}
	load(t, sluiceImage, release, "sluice")

	mustBeIsolated(t)
	daemon(t, "kubelet", kubeconfig, "--config=testdata/kubelet.yaml", "--hostname-override=node", "--node-ip="+nodeAddress)
	t.Cleanup(func() { n.drain(t) })
	eventually(t, "the node takes Pods", func() bool {
		return n.kubectl(t, "get", "nodes", `--output=jsonpath={..conditions[?(@.type=="Ready")].status}{..taints}`) == "True"
	})
	return n
}

// drain lets runc end each container, since a container's cgroup would outlive the namespaces.
func (n node) drain(t *testing.T) {
	n.kubectl(t, "delete", "cronjobs,jobs", "--all", "--all-namespaces", "--wait=false")
	eventually(t, "no container runs", func() bool { return output(t, "ctr", "--namespace=k8s.io", "tasks", "list", "--quiet") == "" })
}

func (n node) kubectl(t *testing.T, args ...string) string {
	t.Helper()
	return output(t, "kubectl", append([]string{"--kubeconfig", n.Kubeconfig}, args...)...)
}

// serveAsService does kube-proxy's job for the only Service, "kubernetes".
func (n node) serveAsService(t *testing.T) {
	listener := must(net.Listen("tcp", nodeAddress+":443"))(t)
	t.Cleanup(func() { _ = listener.Close() })
	forward := func(to, from net.Conn) {
		_, _ = io.Copy(to, from)
		_ = to.Close()
	}
	go func() {
		for pod, err := listener.Accept(); err == nil; pod, err = listener.Accept() {
			if server, err := net.Dial("tcp", strings.TrimPrefix(n.Config.Host, "https://")); err == nil {
				go forward(server, pod)
				go forward(pod, server)
			}
		}
	}()
}

func onPath(t *testing.T, program string) string { return must(exec.LookPath(program))(t) }

// daemon starts a program that runs until the process namespace ends.
func daemon(t *testing.T, program string, args ...string) {
	log := must(os.Create("/var/log/" + program))(t)
	cmd := exec.Command(program, args...)
	cmd.Stdout, cmd.Stderr = log, log
	ok(t, cmd.Start())
	t.Cleanup(func() {
		if text := must(os.ReadFile(log.Name()))(t); t.Failed() {
			t.Logf("the log of %s ends:\n%s", program, text[max(0, len(text)-1500):])
		}
	})
}

// load builds an image from host files and imports it into containerd.
func load(t *testing.T, tag string, files map[string]string, entrypoint ...string) {
	var content bytes.Buffer
	archive := tar.NewWriter(&content)
	for inImage, onHost := range files {
		file := must(os.ReadFile(onHost))(t)
		ok(t, archive.WriteHeader(&tar.Header{Name: inImage, Mode: 0o755, Size: int64(len(file))}))
		must(archive.Write(file))(t)
	}
	ok(t, archive.Close())
	image := must(mutate.AppendLayers(empty.Image, static.NewLayer(content.Bytes(), types.DockerUncompressedLayer)))(t)
	config := must(image.ConfigFile())(t).DeepCopy()
	config.OS, config.Architecture = "linux", runtime.GOARCH
	config.Config = v1.Config{Entrypoint: entrypoint, Env: []string{"PATH=/usr/local/bin:/usr/bin:/bin"}}
	const saved = "/run/image.tar"
	ok(t, tarball.WriteToFile(saved, must(name.NewTag(tag))(t), must(mutate.ConfigFile(image, config))(t)))
	output(t, "ctr", "--connect-timeout=2m", "--namespace=k8s.io", "images", "import", saved)
}
