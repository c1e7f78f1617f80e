// Package lookup answers Helm's lookup function on the host, since a worker has no network:
// from a file of objects, a kube context, or the cluster that Sluice runs in. Answers are held in memory only.
package lookup

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/sluice-run/sluice/internal/base/memo"
	"github.com/sluice-run/sluice/internal/base/redact"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/source"
	"github.com/sluice-run/sluice/internal/render/helm"
	"github.com/sluice-run/sluice/internal/runtimes/worker"
)

// mostRounds bounds the renders of one Application. Each answers all the lookups that the one before came to.
const mostRounds = 50

// Clusters asks each question once a run, so that all Applications see one state. It is safe for concurrent use.
type Clusters struct {
	Settings
	// Tree has the files of objects.
	Tree    *source.Tree
	Offline bool

	finders memo.Map[place, finder]
	answers memo.Map[question, []byte]
}

// finder returns what lookup does: an object, a list, or an empty map.
type finder func(helm.Query) (map[string]any, error)

type question struct {
	place
	helm.Query
}

// Render calls render until the request has an answer to each lookup that the chart makes.
func (c *Clusters) Render(ctx context.Context, cluster string, request helm.Request, render func(helm.Request) (helm.Result, error)) (helm.Result, error) {
	at := c.placeOf(cluster)
	for range mostRounds {
		result, err := render(request)
		if err != nil || len(result.Unanswered) == 0 {
			return result, err
		}
		for _, query := range result.Unanswered {
			// Helm's client can't be cancelled.
			answer, err := worker.Detached(ctx, func() (helm.Answer, error) { return c.answer(question{at, query}), nil })
			if err != nil {
				return helm.Result{}, err
			}
			request.Answers = append(request.Answers, answer)
		}
	}
	return helm.Result{Findings: []finding.Finding{finding.Errorf(helm.RuleLookup, "the chart still makes new lookups after %d renders", mostRounds).
		Fix("Look up no name that is random, and list a kind rather than follow a long chain of objects.")}}, nil
}

// answer has no error of its own: a question may have come of an earlier one's missing answer, and never be asked again.
func (c *Clusters) answer(q question) helm.Answer {
	object, err := c.answers.Get(q, func() ([]byte, error) {
		find, err := c.finders.Get(q.place, func() (finder, error) { return c.open(q.place) })
		if err != nil {
			return nil, err
		}
		found, err := find(q.Query)
		if err != nil || len(found) == 0 {
			return nil, err
		}
		return json.Marshal(found)
	})
	if err != nil {
		return helm.Answer{Query: q.Query, Failure: redact.URLs(fmt.Sprintf("can't look up %s %s in %s: %v", q.APIVersion, q.Kind, q.describe(), err))}
	}
	return helm.Answer{Query: q.Query, Object: object}
}

func (c *Clusters) open(p place) (finder, error) {
	if p.file != "" {
		return openFile(c.Tree, p.file)
	}
	if c.Offline {
		return nil, errOffline
	}
	return openCluster(p)
}

func (p place) describe() string {
	switch {
	case p.file != "":
		return p.file
	case p.inCluster:
		return "the cluster that Sluice runs in"
	}
	return fmt.Sprintf("the kube context %q", p.context)
}
