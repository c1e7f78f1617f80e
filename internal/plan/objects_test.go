package plan

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/sluice-run/sluice/internal/model/volatile"
)

const claim = "---\n{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data}}\n"

func TestObjectChanges(t *testing.T) {
	type fleet map[string]string
	for name, c := range map[string]struct {
		before, after fleet
		want          []string
	}{
		"nothing changes":        {fleet{"a/x": configMap(1)}, fleet{"a/x": configMap(1)}, nil},
		"a new Application":      {nil, fleet{"a/x": configMap(1)}, []string{"add x ConfigMap/c"}},
		"one object is updated":  {fleet{"a/x": configMap(1) + claim}, fleet{"a/x": configMap(2) + claim}, []string{"update x ConfigMap/c"}},
		"one object is deleted":  {fleet{"a/x": configMap(1) + claim}, fleet{"a/x": configMap(1)}, []string{"delete x PersistentVolumeClaim/data"}},
		"a removed Application":  {fleet{"a/x": claim, "a/y": ""}, fleet{"a/y": ""}, []string{"delete x PersistentVolumeClaim/data"}},
		"an object moves":        {fleet{"a/x": claim, "a/y": ""}, fleet{"a/x": "", "a/y": claim}, []string{"move x PersistentVolumeClaim/data y"}},
		"no move to elsewhere":   {fleet{"a/x": claim, "b/y": ""}, fleet{"a/x": "", "b/y": claim}, []string{"delete x PersistentVolumeClaim/data"}},
		"the last duplicate":     {fleet{"a/x": configMap(1) + "---\n" + configMap(2)}, fleet{"a/x": configMap(2)}, nil},
		"the namespace is named": {fleet{"a/x": claim}, fleet{"a/x": strings.Replace(claim, "name: data", "name: data, namespace: shop", 1)}, []string{"update x PersistentVolumeClaim/data"}},
	} {
		for _, perObject := range []bool{false, true} {
			t.Run(fmt.Sprint(name, "/", perObject), func(t *testing.T) {
				w := newWorld(t)
				w.layout.FilePerObject = perObject
				var plan Plan
				for n, apps := range []fleet{c.before, c.after} {
					var results []result
					for id, stream := range apps {
						results = append(results, rendered(id, stream))
					}
					plan = w.run(from(n+1), results...)
				}
				changes, err := plan.Objects("a")
				w.must(err)
				var got []string
				for _, change := range changes {
					got = append(got, strings.TrimSpace(fmt.Sprintf("%s %s %s %s", change.Action, change.App.Name, change.Object.Label(), change.To.Name)))
				}
				if !slices.Equal(got, c.want) {
					t.Errorf("got %q, want %q", got, c.want)
				}
			})
		}
	}
}

func TestAChangeParsesBothVersions(t *testing.T) {
	w := newWorld(t)
	w.run(from(1), rendered("a/x", claim+"---\n"+configMap(1)))
	changes, err := w.run(from(2), rendered("a/x", claim+"---\n"+configMap(2))).Objects("a")
	w.must(err)
	for want, ref := range map[string]ObjectRef{"value: v1": changes[0].Before, "value: v2": changes[0].After} {
		document, err := ref.Parse()
		if w.must(err); !strings.Contains(string(document.YAML), want) {
			t.Errorf("got %s, want %s", document.YAML, want)
		}
	}
}

func TestOnlyTheOldFilesOfChangedApplicationsAreRead(t *testing.T) {
	w := newWorld(t)
	for n, c := range []struct{ value, reads int }{{1, 0}, {1, 0}, {2, 1}} {
		w.store.reads = 0
		plan := w.run(from(n+1), rendered("a/x", configMap(c.value)), rendered("a/y", claim))
		if w.store.reads != c.reads {
			t.Errorf("run %d reads %d blobs to make %v, want %d", n+1, w.store.reads, plan.Applications, c.reads)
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
