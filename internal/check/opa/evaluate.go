package opa

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/open-policy-agent/opa/v1/ast"
	"github.com/open-policy-agent/opa/v1/storage"
	"github.com/open-policy-agent/opa/v1/storage/inmem"
	"github.com/open-policy-agent/opa/v1/topdown"
)

// ApplicationObjects is one Application of a cluster, with its objects as JSON.
type ApplicationObjects struct {
	Application Application
	Objects     []json.RawMessage
}

// CheckObject runs the object rules on one object, passed as JSON. In all three Check methods, a rule that fails to evaluate produces a
// Result with error severity.
func (p *Policy) CheckObject(ctx context.Context, at Context, object []byte) ([]Result, error) {
	if !p.Has(ObjectScope) {
		return nil, nil
	}
	input, err := parseJSON(object)
	if err != nil {
		return nil, fmt.Errorf("read object: %w", err)
	}
	return p.check(ctx, ObjectScope, at, input, nil)
}

// CheckApplication runs the application_ rules on all the objects of one Application.
func (p *Policy) CheckApplication(ctx context.Context, at Context, objects []json.RawMessage) ([]Result, error) {
	if !p.Has(ApplicationScope) {
		return nil, nil
	}
	input, err := ApplicationObjects{at.Application, objects}.term()
	if err != nil {
		return nil, err
	}
	return p.check(ctx, ApplicationScope, at, input, nil)
}

// CheckCluster runs the cluster_ rules on all the Applications of one cluster.
func (p *Policy) CheckCluster(ctx context.Context, cluster Cluster, apps []ApplicationObjects) ([]Result, error) {
	if !p.Has(ClusterScope) {
		return nil, nil
	}
	terms := make([]*ast.Term, len(apps))
	names := make([]string, len(apps))
	for i, app := range apps {
		term, err := app.term()
		if err != nil {
			return nil, err
		}
		terms[i], names[i] = term, app.Application.Name
	}
	input := cluster.object()
	input.Insert(ast.StringTerm("applications"), ast.ArrayTerm(terms...))
	return p.check(ctx, ClusterScope, Context{Cluster: cluster}, ast.NewTerm(input), names)
}

func (a ApplicationObjects) term() (*ast.Term, error) {
	objects := make([]*ast.Term, len(a.Objects))
	for i, object := range a.Objects {
		term, err := parseJSON(object)
		if err != nil {
			return nil, fmt.Errorf("read an object of %s: %w", a.Application.Name, err)
		}
		objects[i] = term
	}
	application := a.Application.object()
	application.Insert(ast.StringTerm("objects"), ast.ArrayTerm(objects...))
	return ast.NewTerm(application), nil
}

// evaluation is the state that the queries on one input share.
type evaluation struct {
	*Policy
	input        *ast.Term
	applications []string
	store        storage.Store
	txn          storage.Transaction
	cancel       topdown.Cancel
	cache        topdown.VirtualCache
}

func (p *Policy) check(ctx context.Context, scope Scope, at Context, input *ast.Term, applications []string) ([]Result, error) {
	root := p.data
	if len(p.reads[scope]) > 0 {
		root = p.root(scope, at)
	}
	e := evaluation{
		Policy: p, input: input, applications: applications,
		store: inmem.NewFromASTObject(root), cancel: topdown.NewCancel(), cache: topdown.NewVirtualCache(),
	}
	var err error
	if e.txn, err = e.store.NewTransaction(ctx); err != nil {
		return nil, err
	}
	defer e.store.Abort(ctx, e.txn)
	defer context.AfterFunc(ctx, e.cancel.Cancel)()

	var results []Result
	for _, c := range p.checks[scope] {
		found, err := e.run(ctx, c)
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		if err != nil {
			found = []Result{{Finding: evaluationProblem(c.definitions[0].location, err)}}
		}
		results = append(results, found...)
	}
	results = p.redact(results, input)
	order := func(a, b Result) int {
		return cmp.Or(byPosition(a.Finding, b.Finding), slices.Compare(a.Applications, b.Applications))
	}
	slices.SortStableFunc(results, order)
	return slices.CompactFunc(results, func(a, b Result) bool { return order(a, b) == 0 }), nil
}

func (e *evaluation) run(ctx context.Context, c *check) ([]Result, error) {
	value, err := e.query(ctx, c.ref, e.cache, nil)
	if err != nil || value == nil {
		return nil, err
	}
	messages, ok := elements(value)
	if !ok {
		return []Result{{Finding: shapeProblem(c.definitions[0].location, c.name, "gave a value of type "+ast.ValueName(value.Value))}}, nil
	}
	if len(messages) == 0 {
		return nil, nil
	}
	exceptions, err := e.query(ctx, c.exceptions, e.cache, nil)
	if err != nil || c.exceptedBy(exceptions) {
		return nil, err
	}

	// Tracing is slow, so a rule is only traced after it has reported something, to find which definition did.
	origins := &originTracer{check: c}
	if len(c.definitions) > 1 {
		if _, err := e.query(ctx, c.ref, topdown.NewVirtualCache(), origins); err != nil {
			return nil, err
		}
	}
	var results []Result
	for _, message := range messages {
		for _, d := range origins.definitionsOf(message) {
			results = append(results, c.result(d, message, e.applications))
		}
	}
	return results, nil
}

// query returns a document's value, or nil if it is undefined.
func (e *evaluation) query(ctx context.Context, ref ast.Ref, cache topdown.VirtualCache, tracer topdown.QueryTracer) (*ast.Term, error) {
	const answer = ast.Var("answer")
	query := topdown.NewQuery(ast.NewBody(ast.Equality.Expr(ast.NewTerm(ref), ast.NewTerm(answer)))).
		WithCompiler(e.compiler).WithBuiltins(e.builtins).
		WithStore(e.store).WithTransaction(e.txn).WithInput(e.input).
		WithCancel(e.cancel).WithVirtualCache(cache)
	if tracer != nil {
		query = query.WithQueryTracer(tracer)
	}
	var value *ast.Term
	err := query.Iter(ctx, func(bindings topdown.QueryResult) error {
		value = bindings[answer]
		return nil
	})
	return value, err
}

// originTracer records which definition of a check produced each message.
type originTracer struct {
	check   *check
	origins []origin
}

type origin struct {
	message    *ast.Term
	definition int
}

func (*originTracer) Enabled() bool { return true }

func (*originTracer) Config() topdown.TraceConfig { return topdown.TraceConfig{} }

func (t *originTracer) TraceEvent(event topdown.Event) {
	rule, ok := event.Node.(*ast.Rule)
	if !ok || event.Op != topdown.ExitOp {
		return
	}
	index := slices.IndexFunc(t.check.definitions, func(d definition) bool { return d.location.Equal(rule.Location) })
	if index < 0 {
		return
	}
	if rule.Head.RuleKind() == ast.MultiValue {
		t.origins = append(t.origins, origin{event.Plug(rule.Head.Key), index})
		return
	}
	messages, _ := elements(event.Plug(rule.Head.Value))
	for _, message := range messages {
		t.origins = append(t.origins, origin{message, index})
	}
}

// definitionsOf returns the definitions that produced a message, one for each id, so that waiving one id doesn't hide another.
func (t *originTracer) definitionsOf(message *ast.Term) []definition {
	var found []definition
	for index, d := range t.check.definitions {
		produced := slices.ContainsFunc(t.origins, func(o origin) bool { return o.definition == index && o.message.Equal(message) })
		if produced && !slices.ContainsFunc(found, func(other definition) bool { return other.id == d.id }) {
			found = append(found, d)
		}
	}
	if len(found) == 0 {
		return t.check.definitions[:1]
	}
	return found
}

// exceptedBy is conftest's "exception[_][_] == name".
func (c *check) exceptedBy(exceptions *ast.Term) bool {
	return slices.ContainsFunc(members(exceptions), func(names *ast.Term) bool {
		return slices.ContainsFunc(members(names), c.exceptedAs.Equal)
	})
}

// result converts one member of a rule's set to a Result. Its error messages never quote the member, which may be secret.
func (c *check) result(d definition, value *ast.Term, applications []string) Result {
	result := Result{Finding: problemAt(d.location, cmp.Or(d.id, c.id), "", d.remedy)}
	result.Severity = c.severity
	switch v := value.Value.(type) {
	case ast.String:
		result.Message = string(v)
	case ast.Object:
		result.Message = field(value, "msg")
		result.Rule, result.Remedy = cmp.Or(field(value, "id"), result.Rule), cmp.Or(field(value, "remedy"), result.Remedy)
		if c.scope == ClusterScope {
			var ok bool
			if result.Applications, ok = applicationNames(v.Get(ast.StringTerm("applications")), applications); !ok {
				return Result{Finding: problemAt(d.location, RuleShape,
					fmt.Sprintf(`%s gave a result whose "applications" is not a list of this cluster's Applications`, c.name),
					`Take the names from input.applications[_].name, or leave "applications" out to hold the whole cluster.`)}
			}
		}
	default:
		return Result{Finding: shapeProblem(d.location, c.name, "holds a value of type "+ast.ValueName(v))}
	}
	if result.Message == "" {
		return Result{Finding: shapeProblem(d.location, c.name, "holds a result with no msg")}
	}
	return result
}

func applicationNames(list *ast.Term, known []string) ([]string, bool) {
	if list == nil {
		return nil, true
	}
	terms, ok := elements(list)
	var names []string
	for _, term := range terms {
		name, isString := term.Value.(ast.String)
		ok = ok && isString && slices.Contains(known, string(name))
		names = append(names, string(name))
	}
	slices.Sort(names)
	return slices.Compact(names), ok
}

// field returns an object's string field, or "".
func field(object *ast.Term, key string) string {
	if term := object.Get(ast.StringTerm(key)); term != nil {
		return stringOf(term)
	}
	return ""
}

// elements returns the members of a set or an array.
func elements(term *ast.Term) ([]*ast.Term, bool) {
	switch value := term.Value.(type) {
	case ast.Set:
		return value.Slice(), true
	case *ast.Array:
		terms := make([]*ast.Term, value.Len())
		for i := range terms {
			terms[i] = value.Elem(i)
		}
		return terms, true
	}
	return nil, false
}

// members returns what term[_] would in Rego.
func members(term *ast.Term) []*ast.Term {
	if term == nil {
		return nil
	}
	terms, _ := elements(term)
	if object, ok := term.Value.(ast.Object); ok {
		object.Foreach(func(_, value *ast.Term) { terms = append(terms, value) })
	}
	return terms
}
