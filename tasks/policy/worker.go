package policy

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/sluice-run/sluice/internal/base/memo"
	"github.com/sluice-run/sluice/internal/check/opa"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/runtimes/worker"
)

// ops is the work that crosses to a worker.
type ops struct {
	prepare          *worker.Op[string, prepared]
	checkApplication *worker.Op[applicationUnit, applicationVerdict]
	checkCluster     *worker.Op[clusterUnit, clusterVerdict]
}

// prepared is what compiling a bundle found.
type prepared struct {
	Problems, Warnings                []finding.Finding
	HasClusterRules, ClusterRulesDeny bool
}

// member is an Application, with the ids of the files that hold its objects as JSON.
type member struct {
	Application opa.Application
	Objects     []string
}

type applicationUnit struct {
	Bundle  string
	Cluster opa.Cluster
	Member  member
}

type applicationVerdict struct {
	// Objects has the results of each object of the unit, in order.
	Objects [][]opa.Result
	Whole   []opa.Result
}

type clusterUnit struct {
	Bundle  string
	Cluster opa.Cluster
	Members []member
}

type clusterVerdict struct {
	Results []opa.Result
}

// evaluator is a worker's memory.
type evaluator struct {
	policies memo.Map[string, *opa.Policy]
	results  memo.Map[resultKey, []opa.Result]
}

// resultKey is all that the results of the ordinary rules depend on.
type resultKey struct {
	bundle, object, view string
}

// rememberedResults bounds memory when rules read the context, and so seldom repeat.
const rememberedResults = 20_000

func newOps() *ops {
	e := &evaluator{}
	e.results.Budget = rememberedResults
	return &ops{
		prepare:          worker.NewOp("policy.prepare", e.prepare).Pure(),
		checkApplication: worker.NewOp("policy.application", e.checkApplication).Pure(),
		checkCluster:     worker.NewOp("policy.cluster", e.checkCluster).Pure(),
	}
}

func (e *evaluator) policy(bundle string, files worker.Files) (*opa.Policy, error) {
	return e.policies.Get(bundle, func() (*opa.Policy, error) { return compile(files[bundle]) })
}

func (e *evaluator) prepare(_ context.Context, bundle string, files worker.Files) (prepared, error) {
	policy, err := e.policy(bundle, files)
	if broken, ok := errors.AsType[*opa.Error](err); ok {
		return prepared{Problems: broken.Problems}, nil
	}
	if err != nil {
		return prepared{}, err
	}
	return prepared{
		Warnings:         policy.Warnings(),
		HasClusterRules:  policy.Has(opa.ClusterScope),
		ClusterRulesDeny: policy.CanDeny(opa.ClusterScope),
	}, nil
}

func (e *evaluator) checkApplication(ctx context.Context, unit applicationUnit, files worker.Files) (verdict applicationVerdict, err error) {
	policy, err := e.policy(unit.Bundle, files)
	if err != nil {
		return verdict, err
	}
	at := opa.Context{Cluster: unit.Cluster, Application: unit.Member.Application}
	view := policy.View(opa.ObjectScope, at)
	for _, object := range unit.Member.Objects {
		results, err := e.once(resultKey{unit.Bundle, object, view}, func() ([]opa.Result, error) {
			return policy.CheckObject(ctx, at, files[object])
		})
		if err != nil {
			return verdict, err
		}
		verdict.Objects = append(verdict.Objects, results)
	}
	verdict.Whole, err = policy.CheckApplication(ctx, at, unit.Member.load(files))
	return verdict, err
}

// once shares results but not errors: those come from the context of whoever asked first.
func (e *evaluator) once(key resultKey, check func() ([]opa.Result, error)) ([]opa.Result, error) {
	ranHere := false
	results, err := e.results.Get(key, func() ([]opa.Result, error) {
		ranHere = true
		return check()
	})
	if err == nil {
		return results, nil
	}
	e.results.Forget(key)
	if ranHere {
		return nil, err
	}
	return check()
}

func (e *evaluator) checkCluster(ctx context.Context, unit clusterUnit, files worker.Files) (verdict clusterVerdict, err error) {
	policy, err := e.policy(unit.Bundle, files)
	if err != nil {
		return verdict, err
	}
	members := make([]opa.Member, len(unit.Members))
	for i, m := range unit.Members {
		members[i] = opa.Member{Application: m.Application, Objects: m.load(files)}
	}
	verdict.Results, err = policy.CheckCluster(ctx, unit.Cluster, members)
	return verdict, err
}

func (m member) load(files worker.Files) []json.RawMessage {
	objects := make([]json.RawMessage, len(m.Objects))
	for i, id := range m.Objects {
		objects[i] = files[id]
	}
	return objects
}
