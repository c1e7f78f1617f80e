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

// cacheKey identifies the settings and every file that may contain a schema. It assumes that a URL's content never changes.
func (t *validateTask) cacheKey(tree *source.Tree) string {
	roots, texts := append([]string{path.Dir(pulled.Path(""))}, t.crdPaths...), []string{t.missing, strconv.FormatBool(t.crdsAreDefault)}
	for _, l := range t.locations {
		if texts = append(texts, l.text); !isURL(l.text) {
			fixed, _, _ := strings.Cut(l.text, "{{")
			roots = append(roots, path.Dir(fixed))
		}
	}
	reader := tree.Reader()
	for _, root := range roots {
		// reader.Reads records the error, but not the files that the error hid, so nothing can be cached.
		if _, err := reader.Walk(root, nil); err != nil && reader.Reads[root] != source.Absent {
			return ""
		}
	}
	return reuse.Digest("validate", texts, roots, reader.Reads.Digest())
}

// encodeNote encodes what addToTotals needs to know of an Application, so that a cache hit doesn't load its objects.
func encodeNote(result task.Result, keys []objectKey, unchecked int) string {
	fields := []string{strconv.Itoa(unchecked)}
	for i, key := range keys {
		for _, field := range []string{key.group, key.kind, key.namespace, key.name, result.Objects[i].File} {
			fields = append(fields, strings.ReplaceAll(field, "\t", " "))
		}
	}
	return strings.Join(fields, "\t")
}

// addToTotals adds an Application to the summary and to sharedObjects, whether it was checked now or in an earlier run.
func (c *checker) addToTotals(result task.Result, note string) {
	c.mu.Lock()
	c.names[destinationOf(result.App).cluster] = true
	c.mu.Unlock()

	fields := strings.Split(note, "\t")
	unchecked, _ := strconv.Atoi(fields[0])
	var keys []objectKey
	var templates []string
	for f := fields[1:]; len(f) >= 5; f = f[5:] {
		keys, templates = append(keys, objectKey{f[0], f[1], f[2], f[3]}), append(templates, f[4])
	}
	c.unchecked.Add(int64(unchecked))
	c.checked.Add(int64(len(keys) - unchecked))
	c.shared.add(result, keys, templates)
}
