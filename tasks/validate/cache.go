package validate

import (
	"path"
	"strconv"
	"strings"

	"github.com/sluice-run/sluice/internal/check/kube/pulled"
	"github.com/sluice-run/sluice/internal/model/source"
	"github.com/sluice-run/sluice/internal/reuse"
	"github.com/sluice-run/sluice/internal/task"
)

// fingerprint names the settings and every file that may hold a schema. A URL is taken to stay as it is.
func (t *validate) fingerprint(tree *source.Tree) string {
	roots, texts := append([]string{path.Dir(pulled.Path(""))}, t.crds...), []string{t.missing, strconv.FormatBool(t.crdsAreDefault)}
	for _, l := range t.locations {
		if texts = append(texts, l.text); !isURL(l.text) {
			fixed, _, _ := strings.Cut(l.text, "{{")
			roots = append(roots, path.Dir(fixed))
		}
	}
	reader := tree.Reader()
	for _, root := range roots {
		// The record has the fault too, but not what lies beyond it.
		if _, err := reader.Walk(root, nil); err != nil && reader.Reads[root] != source.Absent {
			return ""
		}
	}
	return reuse.Digest("validate", texts, roots, reader.Reads.Digest())
}

// encodeNote keeps what the task's totals and its search for shared objects need of an Application.
func encodeNote(item task.Result, places []place, unchecked int) string {
	fields := []string{strconv.Itoa(unchecked)}
	for i, p := range places {
		for _, field := range []string{p.group, p.kind, p.namespace, p.name, item.Objects[i].File} {
			fields = append(fields, strings.ReplaceAll(field, "\t", " "))
		}
	}
	return strings.Join(fields, "\t")
}

// replay counts an Application in, whether it was checked in this run or in an earlier one.
func (c *checker) replay(item task.Result, note string) {
	c.mu.Lock()
	c.names[destinationOf(item.App).cluster] = true
	c.mu.Unlock()

	fields := strings.Split(note, "\t")
	unchecked, _ := strconv.Atoi(fields[0])
	var places []place
	var templates []string
	for f := fields[1:]; len(f) >= 5; f = f[5:] {
		places, templates = append(places, place{f[0], f[1], f[2], f[3]}), append(templates, f[4])
	}
	c.unchecked.Add(int64(unchecked))
	c.checked.Add(int64(len(places) - unchecked))
	c.owners.add(item, places, templates)
}
