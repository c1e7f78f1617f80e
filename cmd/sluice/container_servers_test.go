//go:build servers

package main

import (
	"archive/tar"
	"fmt"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/sluice-run/sluice/internal/remote/credentials/credentialstest"
)

// These need root, and the programs of .ci/containers. Each engine keeps its images and containers in a folder of the test's.

func TestPodmanRunsTasks(t *testing.T) {
	e := newEngine(t, "podman")
	e.configurePodman()
	e.runStories("same", "kinds", "pipeline", "sealed", "killed", "leftovers", "images", "ssh", "rootless", "untrusted")
}

func TestDockerRunsTasks(t *testing.T) {
	e := newEngine(t, "docker")
	// A socket's path must be short.
	sockets, err := os.MkdirTemp("", "docker")
	e.Check(err)
	t.Cleanup(func() { _ = os.RemoveAll(sockets) })
	e.Write("daemon.json", "{}")
	host := "unix://" + sockets + "/docker.sock"
	daemon := exec.CommandContext(t.Context(), "dockerd", "--config-file="+e.Path("daemon.json"), "--host="+host,
		"--data-root="+e.Path("store"), "--exec-root="+sockets, "--pidfile="+sockets+"/pid", "--containerd-namespace="+filepath.Base(sockets),
		"--bridge=none", "--iptables=false", "--ip-forward=false", "--ip-masq=false", "--default-ulimit=nofile=1024:1024")
	log, err := os.Create(e.Path("dockerd.log"))
	e.Check(err)
	daemon.Stderr, daemon.WaitDelay = log, time.Minute
	daemon.Cancel = func() error { return daemon.Process.Signal(syscall.SIGTERM) }
	e.Check(daemon.Start())
	t.Cleanup(func() { _, _ = daemon.Wait(), log.Close() })
	e.setenv("DOCKER_HOST=" + host)
	if !eventually(func() bool { _, _, err := e.Try("docker", "version"); return err == nil }) {
		t.Fatalf("dockerd didn't start:\n%s", e.Read("dockerd.log"))
	}
	e.runStories("same", "pipeline", "sealed", "leftovers", "images", "ssh")
}

// engine is Podman or Docker. vars are what its command needs.
type engine struct {
	*scratch
	command string
	vars    []string
}

func newEngine(t *testing.T, command string) *engine {
	return &engine{newScratch(t), command, []string{"SLUICE_CONTAINER_COMMAND=" + command, "ENGINE=" + command}}
}

func (e *engine) setenv(pairs ...string) {
	e.vars, e.Env = append(e.vars, pairs...), append(e.Env, pairs...)
}

func (e *engine) configurePodman() {
	// Podman's own limits need CAP_SYS_RESOURCE, and crun refuses hybrid cgroups.
	e.Write("containers.conf", fmt.Sprintf("[containers]\ndefault_ulimits = ['nofile=1024:1024', 'nproc=4096:4096']\n"+
		"[engine]\nruntime = 'runc'\ncgroup_manager = 'cgroupfs'\nevents_logger = 'none'\ntmp_dir = '%s'\n", e.Path("tmp")))
	e.Write("storage.conf", fmt.Sprintf("[storage]\ndriver = 'overlay'\ngraphroot = '%s'\nrunroot = '%s'\n[storage.options.overlay]\nskip_mount_home = 'true'\n", e.Path("store"), e.Path("run")))
	e.setenv("CONTAINERS_CONF="+e.Path("containers.conf"), "CONTAINERS_STORAGE_CONF="+e.Path("storage.conf"))
}

func eventually(isDone func() bool) bool {
	for deadline := time.Now().Add(2 * time.Minute); time.Now().Before(deadline); time.Sleep(50 * time.Millisecond) {
		if isDone() {
			return true
		}
	}
	return false
}

// importTools makes the image localhost/tools of this machine's busybox, git and ssh.
func (e *engine) importTools() {
	file, err := os.Create(e.Path("tools.tar"))
	e.Check(err)
	archive := tar.NewWriter(file)
	add := func(name, from string) {
		content, err := os.ReadFile(from)
		e.Check(err)
		e.Check(archive.WriteHeader(&tar.Header{Name: name[1:], Mode: 0o755, Size: int64(len(content))}))
		_, err = archive.Write(content)
		e.Check(err)
	}
	helpers := strings.TrimSpace(e.Exec("git", "--exec-path"))
	programs := []string{helpers + "/git", helpers + "/git-remote-http", "/usr/bin/ssh"}
	libraries := regexp.MustCompile(`(/\S+) \(0x`).FindAllStringSubmatch(e.Exec("ldd", programs...), -1)
	for _, match := range libraries {
		programs = append(programs, match[1])
	}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(programs))) {
		add(name, name)
	}
	add("/bin/busybox", "/bin/busybox")
	links := map[string]string{"ssh": "/usr/bin/ssh", "git": helpers + "/git", "git-upload-pack": helpers + "/git", "git-receive-pack": helpers + "/git"}
	for applet := range strings.FieldsSeq(e.Exec("/bin/busybox", "--list")) {
		links[applet] = "busybox"
	}
	delete(links, "busybox")
	for name, target := range links {
		e.Check(archive.WriteHeader(&tar.Header{Name: "bin/" + name, Typeflag: tar.TypeSymlink, Linkname: target}))
	}
	e.Check(archive.Close())
	e.Check(file.Close())
	e.Exec(e.command, "import", "--change=ENV PATH=/usr/local/bin:/bin", file.Name(), "localhost/tools")
}

// runStories runs scripts of testdata/containers. None may leave a container. Beside the commands of TestScripts they have:
//
//	await FILE   wait until FILE exists
//	deserted     wait until the engine has no container
//	serve        start a server at $SERVER: see serveFolder
//	ssh DIR      serve a repository at $SSH, and write the files key and known_hosts
func (e *engine) runStories(names ...string) {
	e.importTools()
	containers := func() []string {
		// testscript ends the test's own context before it cleans up.
		list := exec.Command(e.command, "ps", "--all", "--quiet")
		list.Env = e.Env
		out, err := list.Output()
		if err != nil {
			return []string{err.Error()}
		}
		return strings.Fields(string(out))
	}
	isDeserted := func() bool { return eventually(func() bool { return len(containers()) == 0 }) }
	params := scriptParams(e.T)
	params.Dir = ""
	for _, name := range names {
		params.Files = append(params.Files, filepath.Join("..", "..", "testdata", "containers", name+".txtar"))
	}
	// They run one at a time, because each assumes that every container is its own.
	var turn sync.Mutex
	setUp := params.Setup
	params.Setup = func(env *testscript.Env) error {
		turn.Lock()
		env.Defer(func() {
			defer turn.Unlock()
			if !isDeserted() {
				left := containers()
				e.Errorf("%s left %v", filepath.Base(env.WorkDir), left)
				_, _, _ = e.Try(e.command, append([]string{"rm", "--force"}, left...)...)
			}
		})
		env.Vars = append(append(env.Vars, e.vars...), "TOOLS="+e.Path("tools.tar"))
		return setUp(env)
	}
	params.Cmds["await"] = func(ts *testscript.TestScript, _ bool, args []string) {
		if !eventually(func() bool { _, err := os.Stat(ts.MkAbs(args[0])); return err == nil }) {
			ts.Fatalf("%s never came", args[0])
		}
	}
	params.Cmds["deserted"] = func(ts *testscript.TestScript, _ bool, _ []string) {
		if !isDeserted() {
			ts.Fatalf("%v are left", containers())
		}
	}
	params.Cmds["serve"] = func(ts *testscript.TestScript, _ bool, _ []string) {
		git, err := exec.LookPath("git")
		ts.Check(err)
		server := httptest.NewServer(serveFolder(ts.Getenv("WORK"), git))
		ts.Defer(server.Close)
		ts.Setenv("SERVER", server.URL)
	}
	params.Cmds["ssh"] = func(ts *testscript.TestScript, _ bool, args []string) {
		server := credentialstest.ServeSSH(e.T, ts.MkAbs(args[0]))
		ts.Setenv("SSH", server.URL)
		ts.Check(os.WriteFile(ts.MkAbs("key"), []byte(server.Key), 0o600))
		ts.Check(os.WriteFile(ts.MkAbs("known_hosts"), []byte(server.KnownHost), 0o600))
	}
	testscript.Run(e.T, params)
}

// serveFolder serves dir's repositories NAME.git to the user git, its folder charts to the user helm, and its other files to all.
// A password is the user's name and "-password". Each request adds a line to requests.log.
func serveFolder(dir, git string) http.HandlerFunc {
	backend := &cgi.Handler{Path: git, Args: []string{"http-backend"}, Env: []string{"GIT_PROJECT_ROOT=" + dir, "GIT_HTTP_EXPORT_ALL=1", "REMOTE_USER=git"}}
	return func(w http.ResponseWriter, r *http.Request) {
		user, password, _ := r.BasicAuth()
		if log, err := os.OpenFile(filepath.Join(dir, "requests.log"), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600); err == nil {
			fmt.Fprintf(log, "%s %s user=%s agent=%s\n", r.Method, r.RequestURI, user, r.UserAgent())
			_ = log.Close()
		}
		handler, wanted := http.FileServer(http.Dir(dir)), ""
		if strings.Contains(r.URL.Path, ".git/") {
			handler, wanted = backend, "git"
		} else if strings.HasPrefix(r.URL.Path, "/charts/") {
			wanted = "helm"
		}
		if wanted != "" && (user != wanted || password != wanted+"-password") {
			w.Header().Set("WWW-Authenticate", `Basic realm="test"`)
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		handler.ServeHTTP(w, r)
	}
}
