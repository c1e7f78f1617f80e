package appset

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/sluice-run/sluice/internal/base/suggest"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/runtimes/worker"
)

const (
	ruleInvalid     = "appset-invalid"
	ruleGenerator   = "appset-generator"
	ruleInventory   = "appset-no-inventory"
	ruleLive        = "appset-live-generator"
	ruleSupplied    = "appset-parameters"
	ruleTemplate    = "appset-template"
	ruleUnstable    = "appset-unstable"
	ruleLimit       = "appset-limit"
	ruleApplication = "appset-application"
	ruleUnknown     = "appset-unknown-generator"
	ruleEmpty       = "appset-empty"
	ruleNoValue     = "appset-no-value"
)

// object is a JSON object from the ApplicationSet. Any string in it may be a template, so it stays untyped until it is rendered.
type object = map[string]any

// parameters are the template inputs for one Application. The values have the same Go types as in Argo CD, because templates, selectors
// and merges all treat map[string]string differently from map[string]any.
type parameters = map[string]any

type applicationSet struct {
	Metadata struct {
		Name      string `json:"name"`
		Namespace string `json:"namespace"`
	} `json:"metadata"`
	Spec struct {
		GoTemplate        bool     `json:"goTemplate"`
		GoTemplateOptions []string `json:"goTemplateOptions"`
		Generators        []object `json:"generators"`
		Template          object   `json:"template"`
		TemplatePatch     *string  `json:"templatePatch"`
		SyncPolicy        struct {
			PreserveResourcesOnDeletion bool   `json:"preserveResourcesOnDeletion"`
			ApplicationsSync            string `json:"applicationsSync"`
		} `json:"syncPolicy"`
	} `json:"spec"`
}

// expansion holds the state of one attempt to expand an ApplicationSet.
type expansion struct {
	request
	files worker.Files

	set      applicationSet
	engine   *engine
	warnings []finding.Finding
	// missingQueries lists the git queries whose results are not in Listings yet.
	missingQueries []gitQuery
	// combinations counts the results of matrix generators so far, and size counts the bytes of the Applications.
	combinations, size int
}

// errNeedsListing stops a generator whose git query has no result yet. Independent generators continue, to collect their queries too.
var errNeedsListing = errors.New("a git generator is waiting for its files")

func (x *expansion) run(ctx context.Context) (result Result, err error) {
	if err := decode("", json.RawMessage(x.Set), &x.set); err != nil {
		return Result{}, err
	}
	if x.set.Spec.Generators == nil || x.set.Spec.Template == nil {
		return Result{}, finding.Errorf(ruleInvalid, "the ApplicationSet lacks spec.generators or spec.template").Fix("Check their spelling and indentation.")
	}
	if x.engine, err = newEngine(ctx, x.set.Spec.GoTemplate, x.set.Spec.GoTemplateOptions, x.Version); err != nil {
		return Result{}, err
	}
	var apps []generated
	for i, entry := range x.set.Spec.Generators {
		more, err := x.expand(fmt.Sprintf("spec.generators[%d]", i), entry)
		if err != nil && !errors.Is(err, errNeedsListing) {
			return Result{}, err
		}
		apps = append(apps, more...)
	}
	if len(x.missingQueries) > 0 {
		return Result{}, errNeedsListing
	}
	if len(apps) == 0 {
		x.warn(finding.Warningf(ruleEmpty, "the ApplicationSet generates no Application").Fix("If that is unexpected, check its paths and selectors."))
	}
	result = x.validate(apps)
	result.Warnings = x.warnings
	result.BlocksRemovals = result.BlocksRemovals || slices.ContainsFunc(x.warnings, func(f finding.Finding) bool { return f.Rule == ruleUnknown })
	result.NeverDeletes = slices.Contains([]string{"create-only", "create-update"}, x.set.Spec.SyncPolicy.ApplicationsSync)
	return result, nil
}

// expand generates the Applications for one entry of spec.generators. One entry may contain several kinds of generator.
func (x *expansion) expand(at string, entry object) (apps []generated, err error) {
	kinds := kindsOf(entry)
	if len(kinds) == 0 {
		x.warn(finding.Warningf(ruleUnknown, "%s, so it yields nothing", unknownGeneratorMessage(at, entry)).Fix("Add a generator. Write one that has no settings with empty braces, as in clusters: {}."))
	}
	for _, kind := range kinds {
		sets, err := x.generate(generatorPath{at, 0}, kind, entry, nil)
		if err != nil {
			return nil, err
		}
		settings, _ := entry[kind].(object)
		own, _ := settings["template"].(object)
		template := mergeTemplate(own, x.set.Spec.Template)
		for _, p := range sets {
			app, err := x.application(template, p)
			if err != nil {
				return nil, err
			}
			apps = append(apps, app)
		}
	}
	return apps, nil
}

func unknownGeneratorMessage(at string, entry object) string {
	message := fmt.Sprintf("%s has no generator that Argo CD knows", at)
	for _, name := range sortedKeys(entry) {
		if near := suggest.Nearest(name, generatorKinds()); near != "" && near != name {
			return fmt.Sprintf("%s (%q, not %q)", message, near, name)
		}
	}
	return message
}

func (x *expansion) warn(warning finding.Finding) {
	if !slices.Contains(x.warnings, warning) {
		x.warnings = append(x.warnings, warning)
	}
}

// decode converts an untyped value to T. at is the value's path in the ApplicationSet, for the error message.
func decode[T any](at string, value any, into *T) error {
	text, err := json.Marshal(value)
	if err == nil {
		err = json.Unmarshal(text, into)
	}
	if err != nil {
		return finding.Errorf(ruleInvalid, "%s", describeDecodeError(at, err)).Fix("Correct it. Quote a number or boolean that is meant as a string.")
	}
	return nil
}

// describeDecodeError describes a JSON decoding error without Go type names, and without the value, which may be secret.
func describeDecodeError(at string, err error) string {
	wrong, ok := errors.AsType[*json.UnmarshalTypeError](err)
	if !ok {
		return strings.TrimPrefix(at+": ", ": ") + err.Error()
	}
	got, _, _ := strings.Cut(wrong.Value, " ")
	names := map[string]string{
		"string": "a string", "bool": "a boolean", "number": "a number", "int64": "a whole number",
		"array": "a list", "slice": "a list", "object": "a map", "map": "a map", "struct": "a map",
	}
	return fmt.Sprintf("%s is %s, but must be %s", strings.Trim(at+"."+wrong.Field, "."), names[got], names[wrong.Type.Kind().String()])
}

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }
