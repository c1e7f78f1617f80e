package render

import (
	"fmt"
	"testing"
)

func TestNextAnswers(t *testing.T) {
	for _, c := range []struct {
		name                         string
		asked, given, own, onCluster []string
		want                         string
	}{
		{name: "only what was asked", asked: []string{"a.io/v1", "b.io/v1"}, onCluster: []string{"a.io/v1/A", "c.io/v1/C"}, want: "{[a.io/v1] []}"},
		{name: "the whole list", asked: []string{"*"}, onCluster: []string{"a.io/v1/A"}, want: "{[a.io/v1 a.io/v1/A] []}"},
		{name: "another version of a kind", asked: []string{"a.io/v2", "a.io/v2/A", "a.io/v2/B"}, onCluster: []string{"a.io/v1/A"}, want: "{[] [a.io/v2/A]}"},
		{name: "a CRD that is gone", asked: []string{"a.io/v1"}, given: []string{"a.io/v1"}, want: "{[] []}"},
		{name: "its own CRD", asked: []string{"a.io/v1"}, given: []string{"a.io/v1"}, own: []string{"a.io/v1/A"}, onCluster: []string{"a.io/v1/A"}, want: "{[a.io/v1] []}"},
	} {
		history, cluster := apiHistory{asked: c.asked, installed: installedAPIs{}}, installedAPIs{}
		history.installed.add(c.own...)
		cluster.add(c.onCluster...)
		if got := fmt.Sprint(history.next(apiAnswers{served: c.given}, cluster)); got != c.want {
			t.Errorf("%s: got %s, want %s", c.name, got, c.want)
		}
	}
}

func TestACRDThatDependsOnItsOwnAbsenceIsWithheld(t *testing.T) {
	withCRD := installedAPIs{}
	withCRD.add("a.io/v1/A")
	history := apiHistory{asked: []string{"a.io/v1"}, installed: withCRD}
	shown := history.next(apiAnswers{}, withCRD)
	withdrawn := history.next(shown, installedAPIs{})
	if last := history.next(withdrawn, withCRD); len(shown.served) != 1 || len(last.served) != 0 {
		t.Errorf("the chart was shown %q, and in the end %q", shown.served, last.served)
	}
}
