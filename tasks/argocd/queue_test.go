package argocd

import (
	"testing"

	"github.com/sluice-run/sluice/internal/model/application"
)

func TestSetParentQueuesEachApplicationOnce(t *testing.T) {
	otherSource := newApp("", "hub", "web")
	otherSource.app.Sources = []application.Source{{Path: "other"}}
	for _, test := range []struct {
		name                       string
		child                      *foundApp
		isQueued, setsParentOfFile bool
	}{
		{"a new child", newApp("", "hub", "db"), false, false},
		{"the parent itself", newApp("", "hub", "root"), true, false},
		{"the same Application as in a file", newApp("", "hub", "web"), true, true},
		{"its name with another source", otherSource, false, false},
		{"its name on another cluster", newApp("", "edge", "web"), false, false},
	} {
		t.Run(test.name, func(t *testing.T) {
			root, fromFile := newApp("", "hub", "root"), newApp("", "hub", "web")
			d := &discovery{inParents: map[objectKey]bool{}, parentless: map[objectKey]*foundApp{{name: "web"}: fromFile}}
			if got := d.setParent(test.child, root); got != test.isQueued {
				t.Errorf("isQueued = %t, want %t", got, test.isQueued)
			}
			if got := fromFile.parent == root; got != test.setsParentOfFile {
				t.Errorf("the Application from the file has root as its parent: %t, want %t", got, test.setsParentOfFile)
			}
		})
	}
}

func TestOnlyOneInstanceHasRootsOnACluster(t *testing.T) {
	d := &discovery{instanceOf: map[string]string{}}
	// Each step depends on those before it.
	for _, step := range []struct {
		instance, cluster string
		isValid           bool
	}{{"east", "shared", true}, {"east", "shared", true}, {"west", "other", true}, {"", "shared", true}, {"west", "shared", false}} {
		root := newApp(step.instance, step.cluster, "root")
		if d.checkOneInstance(root); (root.invalid == nil) != step.isValid {
			t.Errorf("instance %q on %s: got error %v, want valid = %t", step.instance, step.cluster, root.invalid, step.isValid)
		}
	}
}
