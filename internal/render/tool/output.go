package tool

import (
	"bytes"
	"errors"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"

	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/manifest"
	"github.com/sluice-run/sluice/internal/model/yamlfile"
)

const (
	// maxStdout is Argo CD's limit for a plugin.
	maxStdout = 100 << 20
	maxLog    = 64 << 10
)

// limitedBuffer collects stdout, and calls overflow if it exceeds maxStdout.
type limitedBuffer struct {
	buffer     bytes.Buffer
	overflow   func()
	overflowed bool
}

func (b *limitedBuffer) Write(text []byte) (int, error) {
	if b.overflowed = b.buffer.Len()+len(text) > maxStdout; b.overflowed {
		b.overflow()
		return 0, errors.New("too much output")
	}
	return b.buffer.Write(text)
}

// tailBuffer keeps the end of what is written to it.
type tailBuffer struct {
	mu   sync.Mutex
	text []byte
}

func (t *tailBuffer) Write(text []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.text = append(t.text, text...); len(t.text) > 4*maxLog {
		t.text = append(t.text[:0], t.text[len(t.text)-2*maxLog:]...)
	}
	return len(text), nil
}

// String returns only whole lines, because a secret that was cut in two couldn't be masked.
func (t *tailBuffer) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(t.text) <= maxLog {
		return string(t.text)
	}
	_, whole, _ := bytes.Cut(t.text[len(t.text)-maxLog:], []byte("\n"))
	return "[earlier output was dropped]\n" + string(whole)
}

// Printable removes color codes and control characters.
func Printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\n' && r != '\t' {
			return -1
		}
		return r
	}, colors.ReplaceAllString(text, ""))
}

var colors = regexp.MustCompile(`\x1b\[[0-9;]*[A-Za-z]`)

// LogTail returns the last lines of the log, after a colon, to be appended to a message.
func (r Result) LogTail() string {
	const maxLines, maxLineLength = 20, 500
	text := strings.TrimSpace(Printable(r.Log))
	if text == "" {
		return ""
	}
	lines := strings.Split(text, "\n")
	if extra := len(lines) - maxLines; extra > 0 {
		lines = append([]string{"…"}, lines[extra:]...)
	}
	for i, line := range lines {
		if len(line) > maxLineLength {
			lines[i] = strings.ToValidUTF8(line[:maxLineLength], "") + "…"
		}
	}
	if len(lines) == 1 {
		return ": " + lines[0]
	}
	return ":\n" + strings.Join(lines, "\n")
}

// RuleOutput is the rule for output that Sluice can't use.
const RuleOutput = "exec-output"

// RuleEmpty is the rule for empty output, which would have Argo CD prune everything.
const RuleEmpty = "exec-empty"

// Outputs returns the content of a tool's output files, sorted by name, or its stdout if it has no outputs setting.
func (r *Runner) Outputs(result Result, outputs []string) ([][]byte, error) {
	if len(outputs) == 0 {
		return [][]byte{result.Stdout}, nil
	}
	names := slices.Sorted(maps.Keys(result.Files))
	for _, output := range outputs {
		if !slices.ContainsFunc(names, func(name string) bool { return output == "." || strings.HasPrefix(name+"/", output+"/") }) {
			return nil, r.Errorf(RuleOutput, "wrote nothing to its output %s%s", output, result.LogTail()).Fix("Correct outputs, or the command.")
		}
	}
	var contents [][]byte
	for _, name := range names {
		contents = append(contents, result.Files[name])
	}
	return contents, nil
}

// ParseObjects parses a tool's outputs as manifests, and records file as their origin. The error is a finding.
func (r *Runner) ParseObjects(file string, contents ...[]byte) (objects []manifest.Object, err error) {
	for _, content := range contents {
		documents, err := manifest.ParseStream(content)
		if err != nil {
			_, cause := yamlfile.SplitError(err)
			return nil, r.Errorf(RuleOutput, "returned something other than YAML or JSON objects: %s", r.Secrets.Hide(cause)).
				Fix("Make it print only manifests to stdout, and everything else to stderr.")
		}
		for _, document := range documents {
			objects = append(objects, manifest.Object{Document: document, File: file})
		}
	}
	return objects, nil
}

// FindSecrets returns a finding for each object that contains one of the tool's secrets.
func (r *Runner) FindSecrets(objects []manifest.Object) (findings []finding.Finding) {
	for _, object := range objects {
		if r.Secrets.In(object.JSON) {
			findings = append(findings, r.Errorf(RuleSecret, "put the value of one of its secrets in an object").About(r.Secrets.Hide(object.Label())).
				Fix("Make the object refer to an existing Secret, or add a waiver if the value is not secret."))
		}
	}
	return findings
}

// NoObjectsError returns the finding for output that has no objects.
func (t *Tool) NoObjectsError() finding.Finding {
	return t.Errorf(RuleEmpty, "returned no objects, so Argo CD would prune all of the Application's objects").Fix("If that is intended, set allow_empty = true.")
}
