package task

import (
	"context"
	"slices"
	"strings"
	"sync"

	"github.com/sluice-run/sluice/internal/apps/appproject"
	"github.com/sluice-run/sluice/internal/check/kube/update"
	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/manifest"
	"github.com/sluice-run/sluice/internal/model/outline"
	"github.com/sluice-run/sluice/internal/model/source"
	"github.com/sluice-run/sluice/internal/model/volatile"
	"github.com/sluice-run/sluice/internal/render/seal"
	"github.com/sluice-run/sluice/internal/reuse"
)

// Result is one rendered Application. It may arrive through several inputs, and is held if any of its Results is.
type Result struct {
	App *application.Application
	// Tree is the revision that App's paths are in.
	Tree *source.Tree
	// Pins are the other revisions and repositories that the objects were made from.
	Pins []*source.Tree
	// Definition is that of the Request.
	Definition *Definition
	// Held is true if App failed in this task or upstream. Its Objects must not be published.
	Held bool
	// Children has the labels of the Applications and ApplicationSets among Objects that Sluice renders.
	Children map[string]bool

	// Objects are the manifests. They are missing unless IsLoaded.
	Objects []manifest.Object
	// Omitted are the Secrets that a waiver keeps off the branch. Publishing removes them from it.
	Omitted []manifest.Object
	// RandomFields differ between renders. Unless App is held they are waived or sealed, and keep their published values.
	RandomFields []volatile.Field

	// Sealing is set if Objects must be sealed before they are published. It is missing unless IsComplete.
	Sealing *seal.Request
	// Decryption says what encrypted files contributed to Objects. It is nil if there are none.
	Decryption *Decryption

	// InputDigest identifies all that Objects were made from. It is empty if they must not be cached, as after a Helm lookup.
	InputDigest string
	// FailedInputs identifies, as far as they are known, the inputs of a render that failed. It may cover secrets, so it must not be stored.
	FailedInputs string
	// ValuesDigest is a short digest of the values, parameters and Jsonnet variables that Objects were made from. The plan uses it to
	// tell that values turned an Application off. It is empty if any source takes no values, or is a chart without templates.
	ValuesDigest string
	// APIs lets the plan hold App if the CRDs that its charts were told about are not those on the branch.
	APIs application.APIUse
	// Reason says why App was rendered and not taken from the result cache.
	Reason string
	// Definitions is set by validate, which knows CustomResourceDefinitions that no Application renders.
	Definitions update.Definitions
	// Reused is true for a parent whose Objects were read from the result cache to find its children.
	Reused bool

	// load is set while the objects are still in the result cache, and count and outline then describe them.
	load    *lazy
	count   int
	outline outline.Outline
	// renderAgain is set if Omitted and RandomFields are unknown, because the result cache doesn't keep them.
	renderAgain *lazy
}

// lazy computes a Result once, for all the tasks that ask for it.
type lazy struct {
	compute func(context.Context) Result
	once    sync.Once
	result  Result
}

func (l *lazy) get(ctx context.Context, from Result) Result {
	l.once.Do(func() { l.result = l.compute(ctx) })
	result := l.result
	result.Held, result.Definitions, result.APIs = result.Held || from.Held, from.Definitions, from.APIs
	return result
}

// FromCache returns r with the objects of a cache hit, which are read only if a task calls Loaded. render must make
// them again. It is called if they can't be read, or if a task needs Omitted and RandomFields.
func (r Result) FromCache(hit reuse.Hit, render func(context.Context) Result) Result {
	again, isComplete := &lazy{compute: render}, hit.IsComplete() && r.IsComplete() && len(r.Omitted) == 0
	r = r.WithObjects(nil)
	if r.InputDigest = hit.InputDigest(); !isComplete {
		r.renderAgain = again
	}
	loaded := r
	r.outline = hit.Outline
	r.count, r.load = hit.Count(), &lazy{compute: func(ctx context.Context) Result {
		var err error
		if loaded.Objects, err = hit.Load(); err != nil {
			// The cached objects were evicted, or the branch has them with the published values of their random fields.
			return again.get(ctx, Result{})
		}
		return loaded
	}}
	return r
}

// WithObjects returns r with other objects, and no tie to the result cache.
func (r Result) WithObjects(objects []manifest.Object) Result {
	r.Objects, r.load, r.count, r.renderAgain = objects, nil, 0, nil
	return r
}

// Failed returns r held and without objects, so that later checks have nothing to look at.
func (r Result) Failed() Result {
	r.Held = true
	return r.WithObjects(nil)
}

// IsLoaded is false while the objects are still in the result cache.
func (r Result) IsLoaded() bool { return r.load == nil }

// Loaded returns r with its Objects, or held if they can't be had. It may render, so never call it inside Run.Do.
func (r Result) Loaded(ctx context.Context) Result {
	if r.IsLoaded() {
		return r
	}
	return r.load.get(ctx, r)
}

// IsComplete is false if r came from the result cache without its Omitted and RandomFields.
func (r Result) IsComplete() bool { return r.renderAgain == nil }

// Complete is like Loaded, but renders again if that is the only way to learn Omitted and RandomFields.
func (r Result) Complete(ctx context.Context) Result {
	if r.IsComplete() {
		return r.Loaded(ctx)
	}
	return r.renderAgain.get(ctx, r)
}

// Seal returns r's objects and random fields as they may be published. r must be complete.
func (r Result) Seal() (seal.Output, error) {
	if r.Sealing == nil {
		return seal.Output{Objects: r.Objects, Random: r.RandomFields}, nil
	}
	in := seal.Input{Request: *r.Sealing, App: r.App, Objects: r.Objects, Random: r.RandomFields}
	in.FollowsBranches = slices.ContainsFunc(r.Trees(), func(tree *source.Tree) bool { return tree.Pin != "" && strings.HasPrefix(tree.Ref, "refs/heads/") })
	if r.Decryption != nil {
		in.Checksums, in.Undecrypted = r.Decryption.Checksums, len(r.Decryption.Unread) > 0
	}
	return seal.Seal(in)
}

// IsReused reports whether the result cache made rendering unnecessary.
func (r Result) IsReused() bool { return r.Reused || !r.IsLoaded() }

// Count returns the number of objects, loaded or not.
func (r Result) Count() int { return r.count + len(r.Objects) }

// HasProjects reports whether any of the objects, loaded or not, concerns AppProjects.
func (r Result) HasProjects() bool {
	return !r.IsLoaded() && r.outline.HasProjects || outline.HasProjects(r.Objects)
}

// Outlined summarises r for the check against AppProjects. It calls Loaded only if HasProjects is true.
func (r Result) Outlined(ctx context.Context) *outline.Rendered {
	summary := &outline.Rendered{Outline: r.outline, Trees: r.Trees()}
	if r.IsLoaded() {
		summary.Outline = appproject.Outline(r.Objects, r.Sealing != nil)
	}
	if summary.HasProjects {
		summary.ProjectObjects = slices.DeleteFunc(slices.Clone(r.Loaded(ctx).Objects), func(o manifest.Object) bool { return !outline.ConcernsProjects(o) })
	}
	return summary
}

// Trees returns Tree, if there is one, and Pins.
func (r Result) Trees() []*source.Tree {
	if r.Tree == nil {
		return r.Pins
	}
	return append([]*source.Tree{r.Tree}, r.Pins...)
}
