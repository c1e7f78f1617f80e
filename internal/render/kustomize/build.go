// Package kustomize is the one adapter for Kustomize, which it runs in a worker on files that are held in memory.
// Kustomize's library would clone, download and run Helm by itself, so it is given only kustomizations that need none of that.
package kustomize

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/openapi"

	"github.com/sluice-run/sluice/internal/base/memo"
	"github.com/sluice-run/sluice/internal/base/redact"
	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/manifest"
	"github.com/sluice-run/sluice/internal/render/helm"
	"github.com/sluice-run/sluice/internal/reuse"
	"github.com/sluice-run/sluice/internal/runtimes/filerequest"
	"github.com/sluice-run/sluice/internal/runtimes/worker"
)

// Version is the release of Kustomize that its results are compared with.
const Version = "v5.8.1"

const ruleFailed = "kustomize-error"

// Options are the flags of `kustomize build` that change its result.
type Options struct{ EnableHelm, LoadAnywhere bool }

// ParseOptions reads Argo CD's kustomize.buildOptions.
func ParseOptions(flags string) Options {
	words := strings.Fields(strings.ReplaceAll(flags, "=", " "))
	return Options{slices.Contains(words, "--enable-helm"), slices.Contains(words, types.LoadRestrictionsNone.String())}
}

// Request is one `kustomize build`. It names all that the result depends on.
type Request struct {
	Dir string
	// Edits have had their build variables replaced. Their KubeVersion and APIVersions are those for charts.
	Edits application.Kustomize
	Options
	// SkipBareComponents has ignoreMissingComponents also drop a folder that has no kustomization file.
	SkipBareComponents bool
	// Guard is as in a helm.Request.
	Guard   bool
	Answers filerequest.Answers `json:",omitempty"`
}

// Result has nothing else if it has Questions.
type Result struct {
	helm.Result
	Questions []filerequest.Question
}

// Builder builds each distinct Request once, and is safe for concurrent use.
type Builder struct {
	charts  *helm.Renderer
	results memo.Map[string, Result]
}

// schema guards the library's OpenAPI schema, which a kustomization may replace. It is global because that is.
var schema sync.RWMutex

// NewBuilder returns a Builder that renders helmCharts with charts.
func NewBuilder(charts *helm.Renderer) *Builder {
	b := &Builder{charts: charts}
	b.results.Budget = 256
	return b
}

// Build answers a Request. What is wrong with the files is in the Result.
func (b *Builder) Build(ctx context.Context, request Request, files worker.Files) (Result, error) {
	isOwn := false
	result, err := b.results.Get(request.digest(), func() (Result, error) {
		isOwn = true
		return b.build(context.WithoutCancel(ctx), request, files), nil
	})
	// Two clusters must not get one random password.
	if result.Varies && !isOwn {
		result = b.build(ctx, request, files)
	}
	return result, err
}

func (b *Builder) build(ctx context.Context, request Request, files worker.Files) Result {
	w := newWalk(request, files)
	top, err := w.start()
	if err == nil && len(w.disk.round.Open) == 0 {
		err = w.inflate(ctx, b.charts)
	}
	if err == nil && len(w.disk.round.Open) == 0 && !finding.HasError(w.result.Findings) {
		w.result.Objects, err = w.run(top)
	}
	switch {
	case len(w.disk.round.Open) > 0:
		return Result{Questions: w.disk.round.Open}
	case err != nil:
		return Result{Result: helm.Result{Findings: []finding.Finding{w.explain(top, err)}}}
	}
	return Result{Result: w.result}
}

func (r Request) digest() string {
	edits, _ := json.Marshal(r.Edits) // It came from JSON.
	var answers []string
	for question, answer := range r.Answers {
		answers = append(answers, fmt.Sprintf("%#v %#v", question, answer))
	}
	slices.Sort(answers)
	return reuse.Digest(r.Dir, edits, fmt.Sprint(r.Options, r.SkipBareComponents, r.Guard), answers)
}

func (w *walk) run(top place) (objects []manifest.Object, err error) {
	defer holdSchema(w.ownSchema)()
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("the build crashed: %v", cause)
		}
	}()
	options := krusty.MakeDefaultOptions()
	options.Reorder = krusty.ReorderOptionUnspecified
	if w.LoadAnywhere {
		options.LoadRestrictions = types.LoadRestrictionsNone
	}
	built, err := krusty.MakeKustomizer(options).Run(w.disk, w.disk.name(top.parent()))
	// The library takes a file that it can't read for one that isn't there.
	if w.disk.failure != nil {
		return nil, w.disk.failure
	}
	if err != nil {
		return nil, err
	}
	for _, resource := range built.Resources() {
		if labels := resource.GetLabels(); w.managedBy {
			labels[konfig.ManagedbyLabelKey] = "kustomize-" + Version
			if err := resource.SetLabels(labels); err != nil {
				return nil, err
			}
		}
		tag, err := untag(resource)
		if err != nil {
			return nil, err
		}
		text, err := resource.AsYAML()
		if err != nil {
			return nil, err
		}
		parsed, err := manifest.Parse(text)
		if err != nil {
			return nil, err
		}
		for _, document := range parsed.Documents {
			objects = append(objects, w.trace(tag, manifest.Object{Document: document, File: top.path}))
		}
	}
	return objects, nil
}

// holdSchema lets builds that use the built-in schema run side by side, and any other alone.
func holdSchema(replaces bool) (release func()) {
	if replaces {
		schema.Lock()
		openapi.ResetOpenAPI()
		return func() {
			openapi.ResetOpenAPI()
			schema.Unlock()
		}
	}
	schema.RLock()
	// Once it is loaded it is only read.
	openapi.Schema()
	return schema.RUnlock
}

var (
	// The library tries each resource as a file first, and keeps that error in front of the real one.
	triedAsFile = regexp.MustCompile(`(accumulating resources: )?accumulation err='accumulating resources from '[^']*': '[^']*' (must resolve to a file|is a folder)': `)
	recursed    = regexp.MustCompile(`^(accumulating resources: |recursed accumulation of path '[^']*': )+`)
	// It prints whole objects and patches, which may hold secrets.
	content  = regexp.MustCompile(`(?s)(\{"|map\[|\[?patch: |from \[|bytes : |\n\s*(apiVersion|data|stringData):).*`)
	config   = regexp.MustCompile("(?s) with config: `.*`")
	literals = regexp.MustCompile(`(?s)literal sources \[.*`)
)

func (w *walk) explain(top place, err error) finding.Finding {
	if f, ok := errors.AsType[finding.Finding](err); ok {
		return f
	}
	text := recursed.ReplaceAllString(triedAsFile.ReplaceAllString(err.Error(), ""), "")
	text = literals.ReplaceAllString(config.ReplaceAllString(text, ""), "a generator has a literal that is not KEY=VALUE")
	for _, root := range slices.Sorted(maps.Keys(w.disk.mounts)) {
		text = strings.ReplaceAll(text, "/"+root+"/", w.disk.mounts[root].prefix())
	}
	text = strings.Join(strings.Fields(content.ReplaceAllString(text, "…")), " ")
	return finding.Errorf(ruleFailed, "%s", redact.URLs(text)).At(top.path, 0).Fix("Correct the kustomization, or the source's kustomize settings.")
}
