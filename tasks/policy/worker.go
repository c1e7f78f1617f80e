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

// ops are the functions that run in a worker.
type ops struct {
	prepare          *worker.Op[string, compileResult]
	checkApplication *worker.Op[applicationRequest, applicationResponse]
	checkCluster     *worker.Op[clusterRequest, []opa.Result]
}

// compileResult is the outcome of compiling a bundle.
type compileResult struct {
	Problems, Warnings                []finding.Finding
	HasClusterRules, ClusterRulesDeny bool
}

// appInput is an Application and the ids of its objects' JSON in worker.Files.
type appInput struct {
	Application opa.Application
	Objects     []string
}

type applicationRequest struct {
	Bundle  string
	Cluster opa.Cluster
	App     appInput
}

type applicationResponse struct {
	// Objects has the results for each object, in order. Whole has those of the Application rules.
	Objects [][]opa.Result
	Whole   []opa.Result
}

type clusterRequest struct {
	Bundle  string
	Cluster opa.Cluster
	Apps    []appInput
}

// evaluator evaluates policies in a worker. It caches compiled policies and the results for each object.
type evaluator struct {
	policies memo.Map[string, *opa.Policy]
	results  memo.Map[resultKey, []opa.Result]
}

// resultKey identifies everything that the results of the object rules depend on.
type resultKey struct {
	bundle, object, view string
}

// maxCachedResults limits memory use. Rules that read the cluster or the Application rarely get a hit.
const maxCachedResults = 20_000

func newOps() *ops {
	e := &evaluator{}
	e.results.Budget = maxCachedResults
	return &ops{
		prepare:          worker.NewOp("policy.prepare", e.prepare).Pure(),
		checkApplication: worker.NewOp("policy.application", e.checkApplication).Pure(),
		checkCluster:     worker.NewOp("policy.cluster", e.checkCluster).Pure(),
	}
}

func (e *evaluator) policy(bundle string, files worker.Files) (*opa.Policy, error) {
	return e.policies.Get(bundle, func() (*opa.Policy, error) { return compile(files[bundle]) })
}

func (e *evaluator) prepare(_ context.Context, bundle string, files worker.Files) (compileResult, error) {
	policy, err := e.policy(bundle, files)
	if invalid, ok := errors.AsType[*opa.Error](err); ok {
		return compileResult{Problems: invalid.Problems}, nil
	}
	if err != nil {
		return compileResult{}, err
	}
	return compileResult{
		Warnings:         policy.Warnings(),
		HasClusterRules:  policy.Has(opa.ClusterScope),
		ClusterRulesDeny: policy.CanDeny(opa.ClusterScope),
	}, nil
}

func (e *evaluator) checkApplication(ctx context.Context, request applicationRequest, files worker.Files) (response applicationResponse, err error) {
	policy, err := e.policy(request.Bundle, files)
	if err != nil {
		return response, err
	}
	scope := opa.Context{Cluster: request.Cluster, Application: request.App.Application}
	view := policy.View(opa.ObjectScope, scope)
	for _, object := range request.App.Objects {
		results, err := e.cached(resultKey{request.Bundle, object, view}, func() ([]opa.Result, error) {
			return policy.CheckObject(ctx, scope, files[object])
		})
		if err != nil {
			return response, err
		}
		response.Objects = append(response.Objects, results)
	}
	response.Whole, err = policy.CheckApplication(ctx, scope, request.App.load(files))
	return response, err
}

// cached shares results between callers, but not errors, which may come from the first caller's context.
func (e *evaluator) cached(key resultKey, check func() ([]opa.Result, error)) ([]opa.Result, error) {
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

func (e *evaluator) checkCluster(ctx context.Context, request clusterRequest, files worker.Files) ([]opa.Result, error) {
	policy, err := e.policy(request.Bundle, files)
	if err != nil {
		return nil, err
	}
	apps := make([]opa.ApplicationObjects, len(request.Apps))
	for i, app := range request.Apps {
		apps[i] = opa.ApplicationObjects{Application: app.Application, Objects: app.load(files)}
	}
	return policy.CheckCluster(ctx, request.Cluster, apps)
}

func (app appInput) load(files worker.Files) []json.RawMessage {
	objects := make([]json.RawMessage, len(app.Objects))
	for i, id := range app.Objects {
		objects[i] = files[id]
	}
	return objects
}
