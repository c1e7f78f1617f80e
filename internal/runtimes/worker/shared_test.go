package worker

import (
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"

	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/manifest"
)

func sharingPool(t *testing.T) *Pool {
	p := NewPool(Command(os.Args[0], "serve"), Options{Version: "v1", Memory: 128 << 20, Share: true})
	t.Cleanup(p.Close)
	return p
}

// callAll runs the units at once.
func callAll(t *testing.T, p *Pool, units ...unit) ([]result, []error) {
	results, failures := make([]result, len(units)), make([]error, len(units))
	var callers sync.WaitGroup
	for i, u := range units {
		callers.Go(func() { results[i], failures[i] = testOp.Call(t.Context(), p, u, nil) })
	}
	callers.Wait()
	return results, failures
}

func TestPureUnitsShareAWorkerAndItsDocuments(t *testing.T) {
	results, failures := callAll(t, sharingPool(t), slices.Repeat([]unit{{Action: "return an object"}}, 20)...)
	for i, got := range results {
		if failures[i] != nil || got.PID != results[0].PID || len(got.Objects) != 1 {
			t.Fatalf("got %v, %v", got, failures[i])
		}
		if got.Objects[0].Document != results[0].Objects[0].Document || got.Objects[0].Kind != "ConfigMap" || got.Objects[0].File != "map.yaml" {
			t.Errorf("got %+v, want the first unit's own document", got.Objects[0])
		}
	}
}

func TestOnlyTheUnitThatCrashedTheSharedWorkerFails(t *testing.T) {
	if testing.Short() {
		t.Skip("it crashes and restarts child processes")
	}
	for action, want := range map[string]string{"eat": "task-memory", "overflow": "worker-died"} {
		// The bystander hangs in the first worker, and finishes only when it is retried in a second one.
		bystander := unit{"hang once", filepath.Join(t.TempDir(), "began")}
		p := sharingPool(t)
		var waiting sync.WaitGroup
		waiting.Go(func() {
			if _, err := testOp.Call(t.Context(), p, bystander, nil); err != nil {
				t.Errorf("beside %s: %v", action, err)
			}
		})
		awaitFile(t.Context(), bystander.Argument)
		if _, err := testOp.Call(t.Context(), p, unit{Action: action}, nil); finding.From(err, "").Rule != want {
			t.Errorf("%s: got %v, want %s", action, err, want)
		}
		waiting.Wait()
		pidOf(t, p)
	}
}

func TestDocumentsAreSentAgainAfterAReset(t *testing.T) {
	var p packer
	var u unpacker
	large := &manifest.Document{YAML: make([]byte, 1<<20)}
	for i, step := range []struct {
		document *manifest.Document
		sent     int
	}{{sharedDocument, 1}, {sharedDocument, 0}, {large, 1}, {sharedDocument, 1}} {
		packed := p.pack([]manifest.Object{{Document: step.document}}, Limits{Memory: 16 << 20})
		if objects, err := u.unpack(packed); err != nil || len(packed.New) != step.sent || objects[0].Document != step.document {
			t.Errorf("step %d: %d were sent, %v", i, len(packed.New), err)
		}
	}
}
