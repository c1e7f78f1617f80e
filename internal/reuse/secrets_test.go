package reuse

import (
	"bytes"
	"testing"

	"github.com/sluice-run/sluice/internal/base/redact"
	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/finding"
)

func TestRecordsThatQuoteASecretAreNotStored(t *testing.T) {
	c := Empty()
	c.Secrets = &redact.Set{}
	for name, f := range map[string]finding.Finding{
		"long":  finding.Warningf("a", "got Old-4471-pear"),
		"short": finding.Warningf("a", "got xq1").About("Secret/db"),
		"clean": finding.Warningf("a", "got nothing"),
	} {
		c.PutRender(RenderKey{App: application.ID{Cluster: "x", Name: name}}, &Render{Digest: name, Findings: []finding.Finding{f}})
		Put(c, OfCluster("x", name), map[string][]finding.Finding{"web": {f}})
	}
	// Another Application may be the one that has the Secret.
	c.Secrets.AddEntry("Secret/db", "a", "Old-4471-pear")
	c.Secrets.AddEntry("Secret/db", "b", "xq1")
	files, err := c.Changed()
	if content := files[ClusterFile("x")]; err != nil || bytes.Count(content, []byte("got ")) != 2 || bytes.Count(content, []byte("got nothing")) != 2 {
		t.Errorf("got %v and\n%s", err, content)
	}
}
