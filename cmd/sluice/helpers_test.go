package main

import (
	"bytes"
	"encoding/json"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	kubeyaml "k8s.io/apimachinery/pkg/util/yaml"

	"github.com/sluice-run/sluice/internal/report"
)

func skipIfShort(t *testing.T) {
	t.Helper()
	if testing.Short() {
		t.Skip("too slow for -short")
	}
}

// scratch is a folder, with a home of its own, in which tests run real programs.
type scratch struct {
	*testing.T
	dir string
	env []string
}

func newScratch(t *testing.T) *scratch {
	home := t.TempDir()
	return &scratch{T: t, dir: t.TempDir(), env: append(isolatedEnv(home), "PATH="+os.Getenv("PATH"))}
}

func (s *scratch) path(name string) string { return filepath.Join(s.dir, name) }

func (s *scratch) write(name, content string) {
	s.Helper()
	s.check(os.MkdirAll(filepath.Dir(s.path(name)), 0o755))
	s.check(os.WriteFile(s.path(name), []byte(content), 0o644))
}

func (s *scratch) read(name string) string {
	s.Helper()
	content, err := os.ReadFile(s.path(name))
	s.check(err)
	return string(content)
}

func (s *scratch) check(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s *scratch) try(program string, args ...string) (stdout, stderr string, err error) {
	var out, errOut bytes.Buffer
	cmd := exec.CommandContext(s.Context(), program, args...)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = s.dir, s.env, &out, &errOut
	err = cmd.Run()
	return out.String(), errOut.String(), err
}

func (s *scratch) run(program string, args ...string) string {
	s.Helper()
	stdout, stderr, err := s.try(program, args...)
	if err != nil {
		s.Fatalf("%s %s: %v\n%s", program, strings.Join(args, " "), err, stderr)
	}
	return stdout
}

// report runs a Sluice command and returns its report, whatever its exit status.
func (s *scratch) report(args ...string) (r report.Report) {
	s.Helper()
	stdout, stderr, _ := s.try("sluice", append(args, "--report", "-")...)
	if err := json.Unmarshal([]byte(stdout), &r); err != nil {
		s.Fatalf("no report: %v\n%s", err, stderr)
	}
	return r
}

// goCommand runs in the test-tools module, with the user's own caches. It may have to build Helm, so it skips the test under -short.
func goCommand(t *testing.T, args ...string) string {
	t.Helper()
	skipIfShort(t)
	var stderr bytes.Buffer
	cmd := exec.CommandContext(t.Context(), "go", args...)
	cmd.Dir, cmd.Stderr = filepath.Join("..", "..", "internal", "testtools"), &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("go %s: %v\n%s", strings.Join(args, " "), err, &stderr)
	}
	return strings.TrimSpace(string(out))
}

func realHelm(t *testing.T) string { return goCommand(t, "tool", "-n", "helm") }

func templateArgs(release, chart, namespace string, layers ...string) []string {
	args := []string{"template", release, chart, "--namespace", namespace, "--include-crds", "--skip-tests", "--kube-version", "1.34.0"}
	for _, layer := range layers {
		args = append(args, "--values", layer)
	}
	return args
}

// objectsIn reads a stream as kubectl does, sharing no code with Sluice, and returns its objects as sorted JSON.
func (s *scratch) objectsIn(stream string) (objects []string) {
	s.Helper()
	decoder := kubeyaml.NewYAMLToJSONDecoder(strings.NewReader(stream))
	for {
		var raw json.RawMessage
		if err := decoder.Decode(&raw); err == io.EOF { //nolint:errorlint // The end of a stream is never wrapped.
			slices.Sort(objects)
			return objects
		} else if err != nil {
			s.Fatalf("%v in:\n%s", err, stream)
		}
		if text := string(raw); text != "" && text != "null" {
			objects = append(objects, text)
		}
	}
}

func (s *scratch) expectSameObjects(name, got, want string) {
	s.Helper()
	if got, want := s.objectsIn(got), s.objectsIn(want); !slices.Equal(got, want) {
		s.Errorf("%s differs from helm template\n got: %s\nwant: %s", name, strings.Join(got, "\n      "), strings.Join(want, "\n      "))
	}
}
