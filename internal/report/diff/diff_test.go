package diff

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/secret"
)

// show returns the diff of before and after on all clusters. Each @ is replaced by the cluster's name.
func show(t *testing.T, clusters []string, before, after string) string {
	t.Helper()
	secrets := secret.NewSet()
	secrets.Declare("open-sesame")
	c := NewComparison(secrets)
	for _, cluster := range clusters {
		side := func(text string) Side { return Side{[]byte(strings.ReplaceAll(text, "@", cluster))} }
		if err := c.Add(application.ID{Cluster: cluster, Name: "web-" + cluster}, "shop", side(before), side(after)); err != nil {
			t.Fatal(err)
		}
	}
	changes := c.Changes()
	if _, err := json.Marshal(changes); err != nil {
		t.Fatal(err)
	}
	var lines []string
	for _, b := range (&Diff{Changes: changes}).Blocks(true) {
		lines = append(append(lines, fmt.Sprint(b.Action, " ", b.Subject, " x", len(b.Clusters))), b.Lines...)
	}
	return strings.Join(lines, "\n")
}

const head = "apiVersion: v1\nkind: Thing\nmetadata: {name: a}\n"

func TestFields(t *testing.T) {
	const subject = "change Thing/a in web-x x1\n"
	for name, c := range map[string]struct{ before, after, want string }{
		"a number is not a string":                {"v: 1", `v: "1"`, "  v\n-   1\n+   \"1\""},
		"null is not absence":                     {"v: {}", "v: {a.b: null}", "  v[\"a.b\"]\n+   null"},
		"large numbers":                           {"v: 9007199254740992", "v: 9007199254740993", "  v\n-   9007199254740992\n+   9007199254740993"},
		"list items are matched by name":          {"v: [{name: b, w: 1}]", "v: [{name: a}, {name: b, w: 2}]", "  v[name=a]\n+   name: a\n  v[name=b].w\n-   1\n+   2"},
		"the order of named items matters":        {"v: [{name: a}, {name: b}]", "v: [{name: b}, {name: a}]", "  v (order)\n-   - a\n-   - b\n+   - b\n+   - a"},
		"other lists are compared by line":        {"v: [a, c]", "v: [a, b, c]", "  v\n    - a\n+   - b\n    - c"},
		"multi-line strings are compared by line": {`v: "a\nb\n"`, `v: "a\nc\n"`, "  v\n    a\n-   b\n+   c"},
		"a sensitive value":                       {"v: the old one", "v: say open-sesame", "  v\n-   (hidden)\n+   (hidden)"},
		"a sensitive value in a list":             {"v: []", "v: [open-sesame]", "  v\n-   []\n+   - (hidden)"},
		"a Secret within an object": {
			"v: [{kind: Secret, data: {k: b2xk}}]", "v: [{kind: Secret, data: {k: bmV3}}]", "  v[0].data.k\n-   (hidden)\n+   (hidden)",
		},
	} {
		if d := cmp.Diff(subject+c.want, show(t, []string{"x"}, head+c.before, head+c.after)); d != "" {
			t.Errorf("%s: %s", name, d)
		}
	}
}

func TestNamespaceIsPartOfObjectIdentity(t *testing.T) {
	in := func(namespace string) string { return strings.Replace(head, "}", ", namespace: "+namespace+"}", 1) }
	if got := show(t, []string{"x"}, head, in("shop")); !strings.HasPrefix(got, "change ") {
		t.Errorf("naming the default namespace: got\n%s", got)
	}
	if got := show(t, []string{"x"}, head, in("other")); !strings.HasPrefix(got, "remove Thing/a in web-x x1\nadd ") {
		t.Errorf("a move: got\n%s", got)
	}
}

func TestSameChangeOnManyClustersIsGrouped(t *testing.T) {
	// Some of these cluster names also appear in unrelated values.
	clusters := []string{"prod", "web", "1", "2", "app"}
	for i := range 95 {
		clusters = append(clusters, fmt.Sprint("edge-", i))
	}
	const named = "apiVersion: v1\nkind: Thing\nmetadata: {name: server-@}\nown: x@\n"
	got := show(t, clusters, named+"image: prod/app:1\nhost: '@.old'", named+"image: prod/app:2\nhost: '@.new'")
	want := "change Thing/server-<cluster> in web-<cluster> x100\n  host\n-   <cluster>.old\n+   <cluster>.new\n  image\n-   prod/app:1\n+   prod/app:2"
	if d := cmp.Diff(want, got); d != "" {
		t.Error(d)
	}
}
