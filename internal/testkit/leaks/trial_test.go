package leaks

import (
	"bytes"
	"fmt"
	"hash/fnv"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
)

// trial is one repository with its origin, and the search of all that commands write there.
type trial struct {
	*testing.T
	programs
	random    *rand.Rand
	plantings []*planting
	// controls are harmless, and must be found.
	controls map[*planting]string

	dir, clone, origin   string
	certificate, filePer string
	env                  []string
	server               *httptest.Server
	encrypted            map[string]string

	stage  stage
	inputs *inputs
	// commands counts those that have run.
	commands int

	texts, digests *detector[*planting]
	searched       map[string]map[*planting]string
	leaks          map[*planting][]leak

	mu     sync.Mutex
	traces []byte
}

// controlName is in the names of Applications, of files and of a task. controlValue is a Helm value that goes into a ConfigMap.
var controlName, controlValue = &planting{app: "the harmless name"}, &planting{app: "the harmless value"}

func newTrial(test *testing.T, tools programs, seed uint64, plants []plant) *trial {
	stream := fnv.New64()
	fmt.Fprint(stream, plants[0].name)
	t := &trial{
		T: test, programs: tools, random: rand.New(rand.NewPCG(seed, stream.Sum64())), dir: test.ArtifactDir(),
		inputs: &inputs{}, encrypted: map[string]string{},
		texts: newDetector[*planting](), digests: newDetector[*planting](), searched: map[string]map[*planting]string{}, leaks: map[*planting][]leak{},
	}
	t.Cleanup(t.reportLeaks)
	t.clone, t.origin = filepath.Join(t.dir, "clone"), filepath.Join(t.dir, "origin.git")
	t.server = httptest.NewServer(t)
	t.Cleanup(t.server.Close)
	t.plantings, t.filePer, t.certificate = newPlantings(t.random, plants), pick(t.random, "application", "object"), t.newCertificate()
	for _, p := range t.plantings {
		for _, part := range append(p.before.parts, p.after.parts...) {
			t.texts.addText(p, part)
		}
	}
	t.controls = map[*planting]string{controlName: randomText(t.random, lower, 12), controlValue: randomText(t.random, lower, 12)}
	for control, text := range t.controls {
		t.texts.addText(control, text)
	}

	// The secrets of the CI job are as private as decrypted values.
	ofJob := func(name, value string) string {
		t.texts.addText(&planting{app: name, history: "in the environment", isDecrypted: true}, value)
		return value
	}
	ofJob("the age key", t.ageKey[len(t.ageKey)-20:])
	t.env = []string{
		"PATH=" + filepath.Dir(t.sops) + string(os.PathListSeparator) + os.Getenv("PATH"),
		"HOME=" + filepath.Join(t.dir, "machine", "home"), "TMPDIR=" + filepath.Join(t.dir, "machine", "tmp"), "GIT_CONFIG_NOSYSTEM=1",
		"GIT_AUTHOR_NAME=Test", "GIT_AUTHOR_EMAIL=test@example.invalid", "GIT_COMMITTER_NAME=Test", "GIT_COMMITTER_EMAIL=test@example.invalid",
		"SOPS_AGE_KEY=" + t.ageKey, "SOPS_DISABLE_VERSION_CHECK=1",
		"SLUICE_SEALING_KEY=" + ofJob("the sealing key", newMarker(t.random, word).value),
		"SLUICE_VAR_repo_url=" + strings.Replace(t.repoURL(), "//", "//ci:"+ofJob("the password in repo_url", newMarker(t.random, word).value)+"@", 1),
		"OTEL_EXPORTER_OTLP_ENDPOINT=" + t.server.URL,
	}
	for _, folder := range []string{"home", "tmp"} {
		check(test, os.MkdirAll(filepath.Join(t.dir, "machine", folder), 0o700))
	}
	t.git(t.dir, "init", "--quiet", "--bare", "--initial-branch=main", t.origin)
	t.git(t.dir, "init", "--quiet", "--initial-branch=main", t.clone)
	t.git(t.clone, "remote", "add", "origin", t.origin)
	return t
}

// repoURL is only a name, since Sluice reads its own repository from the clone.
func (t *trial) repoURL() string { return t.server.URL + "/gitops.git" }

// ServeHTTP collects traces. To any other request it is a server that refuses each login, and quotes it.
func (t *trial) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.URL.Path == "/v1/traces" {
		body, _ := io.ReadAll(r.Body) // If it is cut short, the control is missed.
		t.mu.Lock()
		defer t.mu.Unlock()
		t.traces = append(t.traces, body...)
		return
	}
	w.Header().Set("WWW-Authenticate", `Basic realm="test"`)
	http.Error(w, fmt.Sprintf("no access to %s with %s", r.URL, r.Header.Get("Authorization")), http.StatusUnauthorized)
}

func (t *trial) takeTraces() (traces []byte) {
	t.mu.Lock()
	defer t.mu.Unlock()
	traces, t.traces = t.traces, nil
	return traces
}

func (t *trial) command(dir, program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Dir, cmd.Env = dir, t.env[:len(t.env):len(t.env)]
	return cmd
}

// output runs a command that must succeed.
func (t *trial) output(cmd *exec.Cmd) string {
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s", cmd, err, &stderr)
	}
	return string(out)
}

func (t *trial) git(dir string, args ...string) string {
	return t.output(t.command(dir, "git", args...))
}
