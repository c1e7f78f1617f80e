package leaks

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

type leak struct{ place, evidence string }

// audience says which secrets an output must not have.
type audience int

const (
	// anyone may see no secret.
	anyone audience = iota
	// argoCD reads the branch, which must have what a skipped child needs.
	argoCD
	// owner has the source on the same machine, so only sealed and decrypted values are kept from them.
	owner
)

// find searches each distinct text once, since many outputs are the same.
func (t *trial) find(text string) map[*planting]string {
	if t.searched[text] == nil {
		t.searched[text] = t.texts.find([]byte(text))
	}
	return t.searched[text]
}

// search records the leaks in one output.
func (t *trial) search(place, text string, reader audience) {
	for p, evidence := range t.find(text) {
		if t.controls[p] == "" && (reader == anyone || reader == argoCD && p.outcome != passedOn || p.isPrivate()) {
			t.leaks[p] = append(t.leaks[p], leak{place, evidence})
		}
	}
}

// expect fails unless an output has a control, without which its search would prove nothing.
func (t *trial) expect(place, text string, control *planting) {
	if t.find(text)[control] == "" {
		t.Errorf("%s doesn't have %s, %s:\n%.2000s", place, control.app, t.controls[control], text)
	}
}

// searchFolder searches the names and contents of files, and returns them all.
func (t *trial) searchFolder(place, folder string, reader audience) string {
	var all strings.Builder
	check(t.T, filepath.WalkDir(folder, func(name string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		content, err := os.ReadFile(name)
		name = strings.TrimPrefix(name, folder)
		t.search(place+" "+name, name+"\n"+string(content), reader)
		all.Write(content)
		return err
	}))
	return all.String()
}

// searchGit searches every object of a repository that the test didn't commit itself, reachable or not.
func (t *trial) searchGit(dir string) {
	list := func(args ...string) map[string]string {
		paths := map[string]string{}
		for line := range strings.Lines(t.git(dir, append([]string{"rev-list", "--objects"}, args...)...)) {
			id, path, _ := strings.Cut(strings.TrimSpace(line), " ")
			paths[id] = path
		}
		return paths
	}
	// A source file that Sluice copied to its own refs has the id of the original, and still counts.
	source, written := list("--glob=*/mai[n]", "--glob=*/proposa[l]"), list("--exclude=*/HEAD", "--exclude=*/main", "--exclude=*/proposal", "--glob=refs/*")
	// The id of a file that was committed in clear is in the source's trees already, and so is the file.
	for id := range source {
		t.digests.forgetDigest(id)
	}
	place := "git objects of " + filepath.Base(dir)
	t.search(place+", names of refs", t.git(dir, "for-each-ref"), anyone)
	byKind := map[string]string{}
	objects := bufio.NewReader(strings.NewReader(t.git(dir, "cat-file", "--batch-all-objects", "--batch")))
	for {
		var id, kind string
		var size int
		if _, err := fmt.Fscanln(objects, &id, &kind, &size); err != nil {
			break
		}
		content := make([]byte, size+1)
		_, err := io.ReadFull(objects, content)
		check(t.T, err)
		path, isWritten := written[id]
		if _, isSource := source[id]; isSource && !isWritten {
			continue
		} else if !isWritten {
			path = "that no ref reaches"
		}
		name := fmt.Sprintf("%s, %s %.8s %s", place, kind, id, path)
		t.search(name, string(content), argoCD)
		if dir == t.origin {
			for p, evidence := range t.digests.find(content) {
				t.leaks[p] = append(t.leaks[p], leak{"as a digest in " + name, evidence})
			}
		}
		if filepath.Base(path) == "hydrator.metadata" {
			kind = "hydrator.metadata"
		}
		byKind[kind] += string(content)
	}
	for _, kind := range []string{"commit", "tree", "blob", "hydrator.metadata"} {
		t.expect(place+", each "+kind, byKind[kind], controlName)
	}
}

// reportLeaks gives one error for each plant.
func (t *trial) reportLeaks() {
	for _, p := range slices.SortedFunc(maps.Keys(t.leaks), func(a, b *planting) int { return cmp.Compare(a.app, b.app) }) {
		var places []string
		for _, l := range t.leaks[p] {
			places = append(places, l.place)
		}
		first := t.leaks[p][0]
		t.Errorf("%s leaks into %d outputs\nfirst: %s\n%s\nall: %s", p, len(places), first.place, first.evidence, strings.Join(places, "; "))
	}
}
