package render

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/manifest"
	"github.com/sluice-run/sluice/internal/task"
)

// oneResult is a run that delivers a Result, and then calls after.
type oneResult struct {
	task.Run
	result task.Result
	after  func()
}

func (r oneResult) Receive(_ context.Context, handle func(task.Event) error) error {
	defer r.after()
	return handle(task.Event{Result: &r.result})
}

func (oneResult) Summarize(string, ...any) {}

func TestStreamKeepsSecretsOffTheDisk(t *testing.T) {
	const value = "the-printed-value"
	for name, test := range map[string]struct {
		kind     string
		result   task.Result
		isOnDisk bool
	}{
		"plain":        {"ConfigMap", task.Result{InputDigest: "1"}, true},
		"a Secret":     {"Secret", task.Result{InputDigest: "1"}, false},
		"decrypted":    {"ConfigMap", task.Result{InputDigest: "1", Decryption: &task.Decryption{}}, false},
		"not to cache": {"ConfigMap", task.Result{}, false},
	} {
		t.Run(name, func(t *testing.T) {
			folder := t.TempDir()
			t.Setenv("TMPDIR", folder)
			documents, err := manifest.ParseStream([]byte("{apiVersion: v1, kind: " + test.kind + ", metadata: {name: a}, data: {key: " + value + "}}"))
			if err != nil {
				t.Fatal(err)
			}
			result := test.result.WithObjects([]manifest.Object{{Document: documents[0]}})
			result.App = &application.Application{Name: "app", Cluster: &application.Cluster{Name: "east"}}
			var onDisk []byte
			readDisk := func() {
				names, _ := filepath.Glob(filepath.Join(folder, "*"))
				for _, name := range names {
					text, _ := os.ReadFile(name)
					onDisk = append(onDisk, text...)
				}
			}
			var out strings.Builder
			if err := ToStream(&out).Run(t.Context(), oneResult{result: result, after: readDisk}); err != nil {
				t.Fatal(err)
			}
			if !strings.Contains(out.String(), value) || strings.Contains(string(onDisk), value) != test.isOnDisk {
				t.Errorf("printed %q, and wrote %q to disk", &out, onDisk)
			}
		})
	}
}
