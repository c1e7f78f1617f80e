package task

import (
	"context"
	"errors"
	"testing"

	"github.com/sluice-run/sluice/internal/model/manifest"
	"github.com/sluice-run/sluice/internal/reuse"
)

func objects(file string) []manifest.Object { return []manifest.Object{{File: file}} }

func TestWhereACachedResultGetsItsObjects(t *testing.T) {
	for name, test := range map[string]struct {
		before                   Result
		record                   reuse.Render
		loadError                error
		wantLoaded, wantComplete string
	}{
		"a plain hit":             {wantLoaded: "cache", wantComplete: "cache"},
		"evicted objects":         {loadError: errors.New("gone"), wantLoaded: "render", wantComplete: "render"},
		"random fields":           {record: reuse.Render{HasRandomFields: true}, wantLoaded: "cache", wantComplete: "render"},
		"omitted Secrets":         {record: reuse.Render{Omitted: []string{"Secret/s"}}, wantLoaded: "cache", wantComplete: "render"},
		"Secrets omitted earlier": {before: Result{Omitted: objects("secret")}, wantLoaded: "cache", wantComplete: "render"},
	} {
		loads, renders := 0, 0
		test.record.Objects = "digest template\n"
		result := test.before.FromCache(reuse.Hit{Render: &test.record, Load: func() ([]manifest.Object, error) {
			loads++
			return objects("cache"), test.loadError
		}}, func(context.Context) Result {
			renders++
			return Result{Objects: objects("render")}
		})
		if result.IsLoaded() || result.Count() != 1 || loads+renders > 0 || result.Failed().Count() != 0 {
			t.Errorf("%s: before it was needed, got %+v after %d loads and %d renders", name, result, loads, renders)
		}
		// A check holds its own copy, and that must neither be lost nor reach the other copies.
		held := result
		held.Held = true
		if !held.Loaded(t.Context()).Held || !held.Complete(t.Context()).Held {
			t.Errorf("%s: the hold was lost", name)
		}
		loaded, complete := result.Loaded(t.Context()), result.Complete(t.Context())
		if loaded.Objects[0].File != test.wantLoaded || complete.Objects[0].File != test.wantComplete || loaded.Held || loaded.Count() != 1 || loads > 1 || renders > 1 {
			t.Errorf("%s: got %+v and %+v after %d loads and %d renders", name, loaded, complete, loads, renders)
		}
	}
}
