// Package clitest runs Sluice and other programs as a user would, in a folder and a home of the test's own.
package clitest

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

// Scratch is a folder in which a test runs real programs.
type Scratch struct {
	*testing.T
	Dir string
	Env []string
}

// New returns an empty Scratch, with the test's PATH.
func New(t *testing.T) Scratch {
	home := t.TempDir()
	return Scratch{T: t, Dir: t.TempDir(), Env: append(IsolatedEnv(home), "PATH="+os.Getenv("PATH"))}
}

// IsolatedEnv returns variables under which none of the user's settings apply.
func IsolatedEnv(home string) []string {
	return []string{
		"HOME=" + home, "SLUICE_CACHE_DIR=" + filepath.Join(home, "cache"), "GIT_CONFIG_NOSYSTEM=1",
		// Under the race detector each process would otherwise wait a second at its end.
		"GORACE=halt_on_error=1 atexit_sleep_ms=0",
		"GIT_AUTHOR_NAME=Test", "GIT_AUTHOR_EMAIL=test@example.invalid",
		"GIT_COMMITTER_NAME=Test", "GIT_COMMITTER_EMAIL=test@example.invalid",
	}
}

// Path returns the absolute path of a file in the folder.
func (s *Scratch) Path(name string) string { return filepath.Join(s.Dir, name) }

// Write writes a file, and makes its folders.
func (s *Scratch) Write(name, content string) {
	s.Helper()
	s.Check(os.MkdirAll(filepath.Dir(s.Path(name)), 0o755))
	s.Check(os.WriteFile(s.Path(name), []byte(content), 0o644))
}

// Read returns the text of a file.
func (s *Scratch) Read(name string) string {
	s.Helper()
	content, err := os.ReadFile(s.Path(name))
	s.Check(err)
	return string(content)
}

// Check ends the test if err is not nil.
func (s *Scratch) Check(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

// Try runs a program that may fail.
func (s *Scratch) Try(program string, args ...string) (stdout, stderr string, err error) {
	var out, errOut bytes.Buffer
	cmd := exec.CommandContext(s.Context(), program, args...)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = s.Dir, s.Env, &out, &errOut
	err = cmd.Run()
	return out.String(), errOut.String(), err
}

// Exec runs a program that must succeed, and returns its standard output.
func (s *Scratch) Exec(program string, args ...string) string {
	s.Helper()
	stdout, stderr, err := s.Try(program, args...)
	if err != nil {
		s.Fatalf("%s %s: %v\n%s", program, strings.Join(args, " "), err, stderr)
	}
	return stdout
}

// Report runs a Sluice command and returns its report, whatever its exit status.
func (s *Scratch) Report(args ...string) (r report.Report) {
	s.Helper()
	stdout, stderr, _ := s.Try("sluice", append(args, "--report", "-")...)
	if err := json.Unmarshal([]byte(stdout), &r); err != nil {
		s.Fatalf("no report: %v\n%s", err, stderr)
	}
	return r
}

// ObjectsIn reads a stream as kubectl does, sharing no code with Sluice, and returns its objects as sorted JSON.
func (s *Scratch) ObjectsIn(stream string) (objects []string) {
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

// ExpectSameObjects fails the test unless two streams have the same objects.
func (s *Scratch) ExpectSameObjects(name, got, want string) {
	s.Helper()
	if got, want := s.ObjectsIn(got), s.ObjectsIn(want); !slices.Equal(got, want) {
		s.Errorf("%s differs from helm template\n got: %s\nwant: %s", name, strings.Join(got, "\n      "), strings.Join(want, "\n      "))
	}
}
