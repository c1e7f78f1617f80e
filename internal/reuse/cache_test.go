package reuse

import (
	"bytes"
	"maps"
	"testing"

	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/manifest"
	"github.com/sluice-run/sluice/internal/reuse/cache"
)

// branch is a Backend in memory.
type branch struct {
	files map[string][]byte
	// published maps an input digest to the file that was published from it.
	published map[string]string
}

func newBranch() *branch { return &branch{map[string][]byte{}, map[string]string{}} }

func (b *branch) RecordFile(name string) []byte { return b.files[name] }

func (b *branch) Manifests(_ application.ID, inputDigest string) func() ([][]byte, error) {
	if file, ok := b.published[inputDigest]; ok {
		return func() ([][]byte, error) { return [][]byte{[]byte(file)}, nil }
	}
	return nil
}

// run uses a Cache as one run of Sluice does, and then saves its files.
func (b *branch) run(t *testing.T, options Options, use func(*Cache)) {
	t.Helper()
	options.Backend = func() Backend { return b }
	c := New(options)
	use(c)
	changed, err := c.Changed()
	if err != nil {
		t.Fatal(err)
	}
	maps.Copy(b.files, changed)
}

func newFolder(t *testing.T) cache.Folder { return cache.Folder{Dir: t.TempDir(), Limit: 1 << 20} }

func TestWhenGetHits(t *testing.T) {
	keys := map[string]func(...any) Key{
		"shared": Shared, "local": Local, "cluster": func(parts ...any) Key { return OfCluster("east", parts...) },
	}
	for name, test := range map[string]struct {
		later Options
		input string
		isHit bool
	}{
		"the same inputs": {Options{Build: "v1"}, "a", true},
		"other inputs":    {Options{Build: "v1"}, "b", false},
		"another build":   {Options{Build: "v2"}, "a", false},
		"the off switch":  {Options{Build: "v1", NoCache: true}, "a", false},
	} {
		for scope, key := range keys {
			b, folder := newBranch(), newFolder(t)
			b.run(t, Options{Build: "v1", Folder: folder}, func(c *Cache) { Put(c, key("a"), "value") })
			if isPushed := len(b.files) > 0; isPushed == (scope == "local") {
				t.Errorf("a %s record left %d files beside the branch", scope, len(b.files))
			}
			test.later.Folder = folder
			b.run(t, test.later, func(c *Cache) {
				if value, isHit := Get[string](c, key(test.input)); isHit != test.isHit || isHit && value != "value" {
					t.Errorf("%s, %s: got %q, %t", name, scope, value, isHit)
				}
			})
		}
	}
}

func TestWhichUnusedRecordsAreKept(t *testing.T) {
	for name, test := range map[string]struct {
		filter application.Filter
		key    func(string) Key
		isKept bool
	}{
		"a whole run drops them":              {application.Filter{}, func(s string) Key { return Shared(s) }, false},
		"--cluster keeps shared ones":         {application.Filter{Clusters: []string{"east"}}, func(s string) Key { return Shared(s) }, true},
		"--cluster drops its own cluster's":   {application.Filter{Clusters: []string{"east"}}, func(s string) Key { return OfCluster("east", s) }, false},
		"--app keeps the rest of its cluster": {application.Filter{Names: []string{"web"}}, func(s string) Key { return OfCluster("east", s) }, true},
	} {
		b := newBranch()
		b.run(t, Options{}, func(c *Cache) { Put(c, test.key("used"), 1); Put(c, test.key("unused"), 2) })
		b.run(t, Options{Filter: test.filter}, func(c *Cache) { Get[int](c, test.key("used")); Put(c, test.key("new"), 3) })
		b.run(t, Options{}, func(c *Cache) {
			_, hasUsed := Get[int](c, test.key("used"))
			if _, hasUnused := Get[int](c, test.key("unused")); !hasUsed || hasUnused != test.isKept {
				t.Errorf("%s: the used record is kept: %t, the unused one: %t", name, hasUsed, hasUnused)
			}
		})
	}
}

func TestADamagedFileIsAMiss(t *testing.T) {
	b := newBranch()
	b.run(t, Options{}, func(c *Cache) { Put(c, Shared("a"), "good") })
	b.files[sharedFile] = bytes.Replace(b.files[sharedFile], []byte("good"), []byte("evil"), 1)
	b.run(t, Options{}, func(c *Cache) {
		if value, isHit := Get[string](c, Shared("a")); isHit {
			t.Errorf("got %q", value)
		}
	})
}

func TestWhereARendersObjectsComeFrom(t *testing.T) {
	const text = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: web\n"
	documents, err := manifest.ParseStream([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	objects := []manifest.Object{{Document: documents[0], File: "templates/map.yaml"}}
	key := RenderKey{App: application.ID{Cluster: "east", Name: "web"}}
	for name, test := range map[string]struct {
		published                    map[string]string
		keepObjects, random, noCache bool
		// want is "miss", "unreadable" or the template of the object that was loaded.
		want string
	}{
		"the branch":                       {published: map[string]string{"digest": text}, want: "templates/map.yaml"},
		"the cache folder":                 {keepObjects: true, want: "templates/map.yaml"},
		"nowhere":                          {want: "miss"},
		"the off switch":                   {published: map[string]string{"digest": text}, keepObjects: true, noCache: true, want: "miss"},
		"random fields stay out of folder": {keepObjects: true, random: true, want: "miss"},
		"the branch was edited":            {published: map[string]string{"digest": text + "data: {a: b}\n"}, want: "unreadable"},
		"the branch was transformed":       {published: map[string]string{"transformed": text}, want: "unreadable"},
	} {
		b, options := newBranch(), Options{Folder: newFolder(t), KeepObjects: test.keepObjects}
		b.run(t, options, func(c *Cache) {
			record := &Render{Digest: "digest", Objects: Index(objects), HasRandomFields: test.random}
			c.PutRender(key, record)
			c.PutObjects(record, objects)
			c.PutRender(RenderKey{key.App, "task.stamp"}, &Render{Digest: "transformed"})
		})
		b.published, options.NoCache = test.published, test.noCache
		b.run(t, options, func(c *Cache) {
			got := "miss"
			if hit, isHit := c.GetRender(key, "digest"); isHit {
				got = "unreadable"
				if loaded, err := hit.Load(); err == nil && len(loaded) == 1 && loaded[0].Digest == objects[0].Digest {
					got = loaded[0].File
				}
			}
			if _, isHit := c.GetRender(key, "other digest"); got != test.want || isHit {
				t.Errorf("%s: got %s, want %s; other inputs hit: %t", name, got, test.want, isHit)
			}
		})
	}
}
