package source_test

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/source"
	"github.com/sluice-run/sluice/internal/model/source/sourcetest"
)

func TestReadFile(t *testing.T) {
	tree := sourcetest.Tree(map[string]string{
		"a/b/file": "deep", "a/file": "shallow", "file": "top",
		"to-file": "-> a/file", "to-b": "-> a/b", "a/up": "-> ../file", "dangling": "-> nothing",
		"out": "-> ../x", "absolute": "-> /x", "loop": "-> loop", "module": sourcetest.Submodule,
	})
	const absent = "(absent)"
	for name, want := range map[string]string{
		"a/b/file": "deep", "./a//file": "shallow", "to-file": "shallow", "to-b/file": "deep", "a/up": "top",
		// As in a real file system, .. is the parent of the link's target.
		"to-b/../file": "shallow",
		"missing":      absent, "dangling": "link to nothing", "dangling/below": "link to nothing", "to-b/missing": absent, "file/below": absent,
		"../file": "outside", "/file": "outside", "out": "outside", "absolute": "outside",
		"loop": "more than 10", "module/file": "submodule", "a": "is a folder",
	} {
		content, err := tree.Reader().ReadFile(name)
		switch {
		case want == absent:
			if !errors.Is(err, fs.ErrNotExist) {
				t.Errorf("%s: got %v, want it absent", name, err)
			}
		case err != nil:
			// Optional files are skipped on ErrNotExist, so no other failure may look like it.
			if f := finding.From(err, ""); f.Rule != source.RuleUnreadable || !strings.Contains(f.Message, want) || errors.Is(err, fs.ErrNotExist) {
				t.Errorf("%s: got %v, want %q", name, err, want)
			}
		case string(content.Data) != want:
			t.Errorf("%s: got %q, want %q", name, content.Data, want)
		}
	}
}

func TestWalk(t *testing.T) {
	files := map[string]string{
		"chart/b": "", "chart/a/x": "", "chart/lib": "-> ../lib", "lib/y": "", "chart/skipped": "-> /outside",
		"dangling/x": "-> nothing", "circle/x": "-> ..", "vendor/m": sourcetest.Submodule,
	}
	for level := range 8 {
		for i := range 8 {
			files[fmt.Sprintf("fan%d/%d", level, i)] = fmt.Sprintf("-> ../fan%d", level+1)
		}
	}
	files["fan8/end"] = ""
	tree := sourcetest.Tree(files)
	skip := func(name string, _ bool) bool { return strings.HasSuffix(name, "skipped") }
	got, err := tree.Reader().Walk("chart", skip)
	if want := []string{"chart/a/x", "chart/b", "chart/lib/y"}; err != nil || !slices.Equal(got, want) {
		t.Errorf("got %v, %v, want %v", got, err, want)
	}
	for root, want := range map[string]string{"dangling": "link to nothing", "circle": "contains it", "vendor": "submodule", "fan0": "repeat more than"} {
		if root == "fan0" && testing.Short() {
			continue // Reaching the limit on repeated links takes seconds.
		}
		if _, err := tree.Reader().Walk(root, skip); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", root, err, want)
		}
	}
}

func TestDigestDependsOnlyOnWhatWasRead(t *testing.T) {
	base := map[string]string{"chart/a": "1", "chart/link": "-> ../shared", "shared": "2", "other": "3", "listed/a": ""}
	digest := func(name, content string) string {
		files := maps.Clone(base)
		files[name] = content
		reader := sourcetest.Tree(files).Reader()
		if _, err := reader.Walk("chart", nil); err != nil {
			t.Fatal(err)
		}
		_, _ = reader.ReadFile("optional")
		_, _ = reader.ReadDir("listed")
		reader.IsDir("listed/")
		return reader.Reads.Digest()
	}
	before := digest("other", "3")
	for _, c := range []struct {
		name, content string
		matters       bool
	}{
		{"chart/a", "new", true}, {"chart/new", "", true}, {"shared", "new", true}, {"chart/link", "-> ../other", true},
		{"optional", "", true}, {"listed/b", "", true},
		{"other", "new", false}, {"elsewhere/new", "", false}, {"listed/a", "new", false},
	} {
		if changed := digest(c.name, c.content) != before; changed != c.matters {
			t.Errorf("writing %s: digest changed = %v, want %v", c.name, changed, c.matters)
		}
	}
}
