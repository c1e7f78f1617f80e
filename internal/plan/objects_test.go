package plan

import (
	"maps"
	"reflect"
	"testing"

	"github.com/sluice-run/sluice/internal/model/volatile"
)

func TestOnlyChangedApplicationsAreRead(t *testing.T) {
	w := newWorld(t)
	for n, c := range []struct{ value, reads int }{{1, 0}, {1, 0}, {2, 4}} {
		w.store.reads = 0
		plan := w.run(from(n+1), rendered("a/x", configMap(c.value)), rendered("a/y", claim))
		if w.store.reads > c.reads {
			t.Errorf("run %d reads %d blobs to make %v, want at most %d", n+1, w.store.reads, plan.Applications, c.reads)
		}
	}
}

func TestMakeChangesNothingThatItIsPassed(t *testing.T) {
	newInputs := func() (*world, []result) {
		w := newWorld(t)
		w.run(from(1), rendered("a/x", configMap(1)+claim), rendered("a/y", claim))
		random := rendered("a/x", configMap(9))
		random.Random = volatile.Compare(random.Objects, objects(configMap(8)))
		return w, []result{random, rendered("b/z", "")}
	}
	w, results := newInputs()
	untouched, _ := newInputs()
	desired := w.fleet(results...)
	blobs := maps.Clone(w.store.blobs)
	_, err := w.plan(from(2), desired)
	w.must(err)
	if !reflect.DeepEqual(w.Snapshot, untouched.Snapshot) || !reflect.DeepEqual(desired, untouched.fleet(results...)) || len(blobs) != len(w.store.blobs) {
		t.Error("the snapshot, the rendered fleet or the store changed")
	}
}
