// Package kustomize runs `kustomize build` in a worker, on files in memory. No other package calls the Kustomize library.
// The library would clone, download and run Helm itself, so kustomizations are first rewritten to refer only to local files.
package kustomize

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"

	"github.com/spf13/pflag"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/api/resource"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/openapi"

	"github.com/sluice-run/sluice/internal/base/memo"
	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/manifest"
	"github.com/sluice-run/sluice/internal/render/helm"
	"github.com/sluice-run/sluice/internal/reuse"
	"github.com/sluice-run/sluice/internal/runtimes/filerequest"
	"github.com/sluice-run/sluice/internal/runtimes/worker"
)

// Version is the Kustomize release whose output this package matches.
const Version = "v5.8.1"

const ruleFailed = "kustomize-error"

// Options are the flags of `kustomize build` that change its result.
type Options struct {
	EnableHelm, LoadAnywhere, ManagedByLabel bool
	// HelmAPIVersions are added to the cluster's.
	HelmAPIVersions []string `json:",omitempty"`
}

// ParseOptions reads Argo CD's kustomize.buildOptions.
func ParseOptions(text string) (o Options) {
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	flags.SetOutput(io.Discard)
	flags.ParseErrorsAllowlist.UnknownFlags = true
	flags.BoolVar(&o.EnableHelm, "enable-helm", false, "")
	flags.BoolVar(&o.ManagedByLabel, "enable-managedby-label", false, "")
	flags.StringSliceVar(&o.HelmAPIVersions, "helm-api-versions", nil, "")
	restrictor := flags.String("load-restrictor", "", "")
	_ = flags.Parse(strings.Fields(text)) // A flag that Kustomize would refuse keeps its default, which is the stricter.
	o.LoadAnywhere = *restrictor == types.LoadRestrictionsNone.String()
	return o
}

// Request is one `kustomize build`. It contains every input that the result depends on.
type Request struct {
	Dir string
	// In Edits, build environment variables are already substituted. KubeVersion and APIVersions apply to helmCharts.
	Edits application.Kustomize
	Options
	// SkipBareComponents makes ignoreMissingComponents also skip a folder that has no kustomization file.
	SkipBareComponents bool
	// FindUnstable and OtherAPIs are passed on to the helm.Request of each chart.
	FindUnstable bool
	OtherAPIs    helm.OtherAPIs
	Responses    filerequest.Responses `json:",omitempty"`
	// Decrypted maps the ID of each encrypted file to that of its text. HasSecrets is true if any text is decrypted, and
	// HasPlaceholders if any is not.
	Decrypted                   map[string]string `json:",omitempty"`
	HasSecrets, HasPlaceholders bool              `json:",omitempty"`
}

// Result is the output of Build. If there are FileRequests, the other fields are empty.
type Result struct {
	helm.Result
	FileRequests []filerequest.Request
}

// Builder builds each distinct Request once, and is safe for concurrent use.
type Builder struct {
	charts  *helm.Renderer
	results memo.Map[string, Result]
}

// schemaLock guards the library's global OpenAPI schema, which a kustomization may replace.
var schemaLock sync.RWMutex

// NewBuilder returns a Builder that renders helmCharts with charts.
func NewBuilder(charts *helm.Renderer) *Builder {
	b := &Builder{charts: charts}
	b.results.Budget = 256
	return b
}

// Build builds a kustomization. Mistakes in its files are returned as findings, not as an error.
func (b *Builder) Build(ctx context.Context, request Request, files worker.Files) (Result, error) {
	builtHere := false
	result, err := b.results.Get(request.digest(), func() (Result, error) {
		builtHere = true
		return b.build(context.WithoutCancel(ctx), request, files), nil
	})
	// Random output is never shared, or two clusters would get the same generated password.
	if result.Varies && !builtHere {
		result = b.build(ctx, request, files)
	}
	return result, err
}

func (b *Builder) build(ctx context.Context, request Request, files worker.Files) Result {
	w := newWalk(request, files, b.charts)
	result := w.build(ctx)
	if len(w.encrypted) == 0 || !slices.ContainsFunc(result.Objects, func(o manifest.Object) bool { return beforeHash(o) != "" }) {
		return result
	}
	stamped := newWalk(request, files, b.charts)
	stamped.stamped = true
	var err error
	if result.Objects, err = withoutPlainHashes(result.Objects, stamped.build(ctx).Objects, request.responsesDigest()); err != nil {
		return w.finishEncrypted(finding.From(err, ruleFailed))
	}
	return result
}

func (w *walk) build(ctx context.Context) Result {
	root, err := w.start(ctx)
	if err == nil && len(w.files.round.Pending) == 0 {
		w.result.Objects, err = w.objects(ctx, root)
	}
	switch {
	case len(w.files.round.Pending) > 0:
		return Result{FileRequests: w.files.round.Pending}
	case err == nil || errors.Is(err, errChartFailed):
		return Result{Result: w.result}
	case len(w.encrypted) > 0 && !errors.As(err, new(finding.Finding)):
		return w.finishEncrypted(w.toFinding(err))
	}
	return Result{Result: helm.Result{Findings: []finding.Finding{w.toFinding(err)}, APIs: w.result.APIs}}
}

func (r Request) digest() string {
	edits, _ := json.Marshal(r.Edits) // It came from JSON.
	return reuse.Digest(r.Dir, edits, fmt.Sprint(r.Options, r.SkipBareComponents, r.FindUnstable, r.OtherAPIs, r.Decrypted, r.HasSecrets, r.HasPlaceholders), r.responsesDigest())
}

func (r Request) responsesDigest() string {
	var responses []string
	for request, response := range r.Responses {
		responses = append(responses, fmt.Sprintf("%#v %#v", request, response))
	}
	slices.Sort(responses)
	return reuse.Digest(responses)
}

// objects builds the root kustomization.
func (w *walk) objects(ctx context.Context, root *kustomization) (objects []manifest.Object, _ error) {
	all, err := w.run(ctx, root)
	if err != nil {
		return nil, err
	}
	for _, built := range all {
		documents, err := w.finish(root, built.Resource)
		if err != nil {
			return nil, libraryError{err, root, built.from.label}
		}
		for _, document := range documents {
			object := manifest.Object{Document: document, File: built.from.label, ChangedBy: built.from.changedBy(root, document.Name)}
			// Patches see a chart's tests, and may turn one into an object that Argo CD applies.
			if built.from.rendered == nil || !document.IsUnusedTest() {
				objects = append(objects, object)
				w.result.Unstable = append(w.result.Unstable, built.from.randomFieldsIn(document)...)
			}
		}
	}
	return objects, nil
}

func (w *walk) finish(root *kustomization, r *resource.Resource) ([]*manifest.Document, error) {
	if err := w.correctBuildMetadata(r, root.BuildMetadata); err != nil {
		return nil, err
	}
	text, err := r.AsYAML()
	if err != nil {
		return nil, err
	}
	parsed, err := manifest.ParsePrinted(text)
	return parsed.Documents, err
}

// builtObject is an object that the library returned, and what it was made from.
type builtObject struct {
	*resource.Resource
	from *input
}

// run builds a kustomization that the walk has visited.
func (w *walk) run(ctx context.Context, root *kustomization) ([]builtObject, error) {
	defer lockSchema(w.customSchema)()
	l, err := w.layOut(ctx, root)
	if err != nil {
		return nil, err
	}
	resources, err := w.callLibrary(l, false)
	if err != nil {
		return nil, err
	}
	from, isCertain := matchByName(resources, l.inputs)
	if !isCertain {
		// Tags can change what patches and replacements do. So they go in a second build, which may even fail.
		tagged, _ := w.callLibrary(l, true)
		matchByTag(from, resources, tagged, l.inputs)
	}
	all := make([]builtObject, len(resources))
	for i, r := range resources {
		all[i] = builtObject{r, cmp.Or(from[i], &input{label: root.file.String(), origin: root.fileOrigin()})}
	}
	return all, nil
}

func (w *walk) callLibrary(l *layout, withTags bool) (_ []*resource.Resource, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = libraryError{error: fmt.Errorf("the build crashed: %v", cause), root: l.root}
		}
	}()
	if err := l.write(withTags); err != nil {
		return nil, err
	}
	options := krusty.MakeDefaultOptions()
	options.Reorder = krusty.ReorderOptionUnspecified
	if w.LoadAnywhere {
		options.LoadRestrictions = types.LoadRestrictionsNone
	}
	built, err := krusty.MakeKustomizer(options).Run(w.files, w.files.mountedPath(l.root.dir()))
	// The library treats an unreadable file as missing, so report the real cause.
	if w.files.failure != nil {
		return nil, w.files.failure
	}
	if err != nil {
		return nil, libraryError{error: err, root: l.root}
	}
	return built.Resources(), nil
}

// lockSchema lets builds that use the built-in schema run concurrently. A build that replaces the schema runs alone.
func lockSchema(replaces bool) (release func()) {
	if replaces {
		schemaLock.Lock()
		openapi.ResetOpenAPI()
		return func() {
			openapi.ResetOpenAPI()
			schemaLock.Unlock()
		}
	}
	schemaLock.RLock()
	// Load the schema now. After that, builds only read it.
	openapi.Schema()
	return schemaLock.RUnlock
}
