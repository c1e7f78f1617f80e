package diff

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/sluice-run/sluice/internal/model/application"
)

func TestBlocksThatDifferOnlyByNamesFold(t *testing.T) {
	// Each Application is "CLUSTER NAME OBJECT VALUE". The change sets v to VALUE in the object, or removes the Application if that is "-".
	for name, c := range map[string]struct {
		applications []string
		want         []string
	}{
		"the object's name, and one Application with another value": {
			[]string{"hub cart cart 30s", "hub mail mail 30s", "hub search search 90s"},
			[]string{"Thing/<application> in 2 Applications [cart mail]: 30s", "Thing/search in search []: 90s"},
		},
		"the Application's and the cluster's name in a value": {
			[]string{"east cart a cart.east.internal", "west mail a mail.west.internal"},
			[]string{"Thing/a in 2 Applications [cart mail]: <application>.<cluster>.internal"},
		},
		"Applications that are named for their cluster": {
			[]string{"east cart-east cart x", "west cart-west cart x", "east mail-east mail x"},
			[]string{"Thing/<element> in 3 Applications [cart-east cart-west mail-east]: x"},
		},
		"a name that is part of another": {
			[]string{"hub web a web-admin", "hub web-admin a web-admin", "hub api a web-admin"},
			[]string{"Thing/a in 3 Applications [api web web-admin]: web-admin"},
		},
		"a name inside a word": {
			[]string{"hub red a redis", "hub blue a blueis"},
			[]string{"Thing/a in blue []: blueis", "Thing/a in red []: redis"},
		},
		"a name that a shared value has by chance": {
			[]string{"hub nginx nginx nginx:2", "hub cart cart nginx:2", "hub mail mail nginx:2"},
			[]string{"Thing/<application> in 3 Applications [cart mail nginx]: nginx:2"},
		},
		"another Application's name is a real difference": {
			[]string{"hub cart a cart-db", "hub mail a mail-db", "hub shop a cart-db2"},
			[]string{"Thing/a in 2 Applications [cart mail]: <application>-db", "Thing/a in shop []: cart-db2"},
		},
		"names that are not strings in JSON": {
			[]string{"hub true a true", "hub false a false"},
			[]string{"Thing/a in false []: false", "Thing/a in true []: true"},
		},
		"a value that looks like a placeholder": {
			[]string{"hub cart a <application>", "hub mail a mail"},
			[]string{"Thing/a in cart []: <application>", "Thing/a in mail []: mail"},
		},
		"names that are the placeholders' words": {
			[]string{"application cluster a cluster.application", "hub web a web.hub"},
			[]string{"Thing/a in 2 Applications [cluster web]: <application>.<cluster>"},
		},
		"a name that is also there by chance": {
			[]string{"hub api api-v api.api.example.com", "hub v v-v v.api.example.com", "hub web web-v web.api.example.com"},
			[]string{"Thing/<application>-v in 3 Applications [api v web]: <application>.api.example.com"},
		},
		"objects with other names": {
			[]string{"hub cart one one.svc", "hub mail two two.svc", "hub shop three three.svc", "hub web four else.svc"},
			[]string{"3 Thing objects in 3 Applications [cart mail shop]: <name>.svc", "Thing/four in web []: else.svc"},
		},
		"whole Applications": {
			[]string{"hub cart cart -", "hub mail mail -", "hub shop data -"},
			[]string{"2 Applications [cart mail]: Thing/<application>", "Application shop []: Thing/data"},
		},
	} {
		comparison := NewComparison(nil)
		for _, row := range c.applications {
			fields := strings.Fields(row)
			object := "apiVersion: v1\nkind: Thing\nmetadata: {name: " + fields[2] + "}\n"
			after := Side{[]byte(object + "v: " + fields[3])}
			if fields[3] == "-" {
				after = nil
			}
			if err := comparison.Add(application.ID{Cluster: fields[0], Name: fields[1]}, "shop", Side{[]byte(object)}, after); err != nil {
				t.Fatal(err)
			}
		}
		var got []string
		for _, b := range (&Diff{Changes: comparison.Changes()}).Blocks(false) {
			got = append(got, fmt.Sprintf("%s %v: %s", b.Subject, b.Names, strings.TrimLeft(b.Lines[len(b.Lines)-1], "+- ")))
		}
		if d := cmp.Diff(c.want, got); d != "" {
			t.Errorf("%s: %s", name, d)
		}
	}
}

func TestChecksumsFoldAndImageDigestsDoNot(t *testing.T) {
	comparison := NewComparison(nil)
	for i, cluster := range []string{"east", "west"} {
		side := func(n int) Side {
			const object = "%sspec: {template: {metadata: {annotations: {checksum/config: a%063[2]d}}, digest: b%063[2]d, port: %d}}"
			return Side{fmt.Appendf(nil, object, head, 10*n+i, n)}
		}
		if err := comparison.Add(application.ID{Cluster: cluster, Name: "web"}, "shop", side(1), side(2)); err != nil {
			t.Fatal(err)
		}
	}
	d := &Diff{Changes: comparison.Changes()}
	blocks := d.Blocks(false)
	want := []string{"  spec.template.port", "-   1", "+   2", `  spec.template.metadata.annotations["checksum/config"] (changes, to various checksums)`}
	if len(blocks) != 3 || !cmp.Equal(blocks[0].Lines, want) || blocks[1].Lines[0] != "  spec.template.digest" || len(blocks[1].Lines) != 3 {
		t.Errorf("got %q", fmt.Sprint(blocks))
	}
	if all := d.Blocks(true); len(all[1].Lines) != 6 {
		t.Errorf("with everything, got %q", fmt.Sprint(all))
	}
}
