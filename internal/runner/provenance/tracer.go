package provenance

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"sigs.k8s.io/yaml"

	"github.com/sluice-run/sluice/internal/base/keypath"
	"github.com/sluice-run/sluice/internal/base/redact"
	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/source"
	"github.com/sluice-run/sluice/internal/report/explain"
	"github.com/sluice-run/sluice/internal/report/explain/marker"
	"github.com/sluice-run/sluice/internal/task"
	"github.com/sluice-run/sluice/tasks/render"
)

// trialTimeout stops a template that a marker has sent into a very long loop.
const trialTimeout = 30 * time.Second

// Tracer follows the inline values and parameters of Applications up through their parents and generators.
// It is not safe for concurrent use.
type Tracer struct {
	trials  render.Trials
	tree    *source.Tree
	secrets *redact.Set
	// questions are grouped by the step that makes their Applications, since one trial then serves them all.
	questions map[stepKey][]question

	// The baseline fills in the rest.
	baseline  *trial
	files     map[fileKey]*file
	fileOf    map[*marker.File]*file
	addresses map[string]bool
	// fixed are the parents that can't be made again, such as those that a plugin renders. Trials start from them as they are.
	fixed map[*task.Parent]bool
}

// question asks for the Origin of one Assignment.
type question struct {
	*explain.Assignment
	valuesKey
	def *task.Definition
}

// valuesKey identifies the inline values or the parameters of one of an Application's sources.
type valuesKey struct {
	app          *application.Application
	source       int
	isParameters bool
}

// NewTracer returns a Tracer that renders in run. secrets are masked in the names that it reports.
func NewTracer(deps render.Deps, run task.Run, secrets *redact.Set) *Tracer {
	t := &Tracer{
		trials: render.NewTrials(deps, run), secrets: secrets, questions: map[stepKey][]question{},
		files: map[fileKey]*file{}, fileOf: map[*marker.File]*file{}, addresses: map[string]bool{}, fixed: map[*task.Parent]bool{},
	}
	if sources := run.Sources(); len(sources) > 0 {
		t.tree = sources[0].Tree
	}
	t.baseline = t.newTrial(nil)
	return t
}

// Add notes the settings of one of an Application's sources, for Trace to fill in their origins in place.
func (t *Tracer) Add(result task.Result, sourceIndex int, settings []explain.Setting) {
	if def := result.Definition; def != nil {
		for _, a := range explain.Inline(settings) {
			key := valuesKey{result.App, sourceIndex, a.Role == explain.Parameters}
			t.questions[lastStep(def)] = append(t.questions[lastStep(def)], question{a, key, def})
		}
	}
}

// Trace sets the Origin of all that was added. Never call it inside Run.Do.
func (t *Tracer) Trace(ctx context.Context) {
	for _, questions := range t.questions {
		slices.SortStableFunc(questions, func(a, b question) int { return a.app.ID().Compare(b.app.ID()) })
		t.trace(ctx, questions)
	}
}

// trace answers questions about Applications that one step makes.
func (t *Tracer) trace(ctx context.Context, all []question) {
	var search marker.Search
	var questions []question
	actual, repeated := readings{}, t.baseline.reader(ctx)
	for _, q := range all {
		values := actual.of(q.valuesKey, nil, func() *application.Application { return q.app })
		// One parameter may set a whole list.
		for q.isParameters && len(q.InlineKey) > 1 && !values.Read(q.InlineKey).Exists {
			q.InlineKey = q.InlineKey[:len(q.InlineKey)-1]
		}
		switch target := values.Target(q.InlineKey); {
		case !target.Exists:
			// It is one of the fileParameters.
		case repeated(q) != target.Reading:
			q.SetOrigin(explain.Origin{Lines: []explain.Position{}, Unknown: "it can't be rendered again without a plugin, a key, a cluster or a random value"})
		default:
			questions, search.Targets = append(questions, q), append(search.Targets, target)
			search.Names = append(search.Names, slices.Concat(q.InlineKey, []string{q.app.Name, q.def.Name, q.def.Namespace})...)
		}
	}
	if len(questions) == 0 {
		return
	}
	chain := t.chainOf(questions[0].def)
	search.Files, search.Names = chain.files, append(search.Names, chain.names...)
	renders, cancel := 0, func() {}
	search.Render = func(marking *marker.Marking) func(int) marker.Reading {
		if renders++; renders > explain.MaxTrialRenders || ctx.Err() != nil {
			return nil
		}
		cancel()
		var limited context.Context
		limited, cancel = context.WithTimeout(ctx, trialTimeout)
		read := t.newTrial(marking).reader(limited)
		return func(i int) marker.Reading { return read(questions[i]) }
	}
	for i, result := range search.Run() {
		questions[i].SetOrigin(t.originOf(result, chain))
	}
	cancel()
}

// readings keeps decoded values, since many questions are about the same ones.
type readings map[valuesKey]marker.Values

// of returns the values of the Application that find returns, which may be nil.
func (r readings) of(key valuesKey, marking *marker.Marking, find func() *application.Application) marker.Values {
	if values, isKnown := r[key]; isKnown {
		return values
	}
	values, app := marker.NewValues(marking), find()
	if r[key] = values; app == nil || key.source >= len(app.Sources) || app.Sources[key.source].Helm == nil {
		return values
	}
	options := app.Sources[key.source].Helm
	if !key.isParameters {
		var decoded map[string]any
		_ = yaml.Unmarshal(options.InlineValues(), &decoded) // Invalid values have no keys to read.
		values.Add(nil, decoded)
		return values
	}
	// Of the parameters with one name, Helm uses the last, and prefers one with forceString.
	used := map[string]application.HelmParameter{}
	for _, p := range options.Parameters {
		if name := marking.Restore(p.Name); p.ForceString || !used[name].ForceString {
			used[name] = p
		}
	}
	for _, name := range slices.Sorted(maps.Keys(used)) {
		path, _ := keypath.Parse(used[name].Name) // The render reports an invalid name.
		values.Add(path, used[name].Value)
	}
	return values
}

// reader returns a function that reads the value of a question in this trial. It renders only what that needs.
func (t *trial) reader(ctx context.Context) func(question) marker.Reading {
	known := readings{}
	return func(q question) marker.Reading {
		return known.of(q.valuesKey, t.marking, func() *application.Application {
			app, _ := t.application(ctx, q.def, q.app) // Markers often break a render, and the search expects that.
			return app
		}).Read(q.InlineKey)
	}
}

// chain describes the steps that lead to an Application.
type chain struct {
	files []*marker.File
	// through has the parents and sets, nearest first. depth says how many of them lie between a file and the Application.
	through []string
	depth   map[*marker.File]int
	// names are those of the manifests on the way.
	names []string
}

func (t *Tracer) chainOf(def *task.Definition) chain {
	c := chain{depth: map[*marker.File]int{}}
	add := func(key stepKey, label string) {
		if label != "" {
			c.through = append(c.through, t.secrets.HideName(label))
		}
		for _, f := range slices.SortedFunc(slices.Values(t.baseline.steps[key].files), func(a, b *file) int { return cmp.Compare(a.path, b.path) }) {
			if _, isAdded := c.depth[&f.File]; !isAdded {
				c.files, c.depth[&f.File] = append(c.files, &f.File), len(c.through)
			}
		}
	}
	for ; ; def = def.Parent.Definition {
		if c.names = append(c.names, def.Name, def.Namespace); def.Generate != nil {
			add(stepKey{set: def}, "ApplicationSet/"+def.Name)
		}
		if def.Parent == nil {
			add(sourceStep(def), "")
			return c
		}
		c.names = append(c.names, def.Parent.App.Name)
		if add(sourceStep(def), "Application/"+def.Parent.App.Name); t.fixed[def.Parent] {
			return c
		}
	}
}

func (t *Tracer) originOf(result marker.Result, c chain) explain.Origin {
	origin, depth := explain.Origin{Lines: []explain.Position{}, Complete: result.IsComplete}, 0
	add := func(positions []explain.Position, places ...marker.Place) []explain.Position {
		for _, place := range places {
			if at := t.positionOf(place); !slices.Contains(positions, at) {
				positions, depth = append(positions, at), max(depth, c.depth[place.File])
			}
		}
		return positions
	}
	origin.Lines, origin.Unconfirmed = add(origin.Lines, result.Places...), add(nil, result.Unconfirmed...)
	if result.ComputedAt != nil {
		origin.ComputedAt = &add(nil, *result.ComputedAt)[0]
	}
	switch {
	case result.GaveUp:
		origin.Unknown, depth = fmt.Sprintf("%d renders were not enough to find it", explain.MaxTrialRenders), len(c.through)
	case !result.IsComplete && result.ComputedAt == nil:
		origin.Unknown, depth = "no line that was read could be shown to set it", len(c.through)
	}
	origin.Through = c.through[:depth]
	return origin
}

func (t *Tracer) positionOf(place marker.Place) explain.Position {
	f := t.fileOf[place.File]
	at := locate(f.tree, "", f.path)
	if at.Line = place.Line; f.root != nil {
		at = locate(t.tree, "", "")
		at.File, at.Line = positionInRoot(t.tree, f, place.Offset)
	}
	return explain.Position{File: t.secrets.HideName(at.File), Line: at.Line, Revision: t.secrets.HideName(at.Revision), Commit: at.Commit}
}
