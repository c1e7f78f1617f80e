package kustomize

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strconv"
	"strings"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/resource"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/resid"
	kyaml "sigs.k8s.io/kustomize/kyaml/yaml"
	"sigs.k8s.io/yaml"
)

// generatorConfig is the configuration of one generator plugin, as the plugin gets it.
type generatorConfig struct {
	*resource.Resource
	// label is the file that findings name, and origin is what origin annotations name.
	label  string
	origin *resource.Origin
	// key is the place in the kustomization file that leads to it.
	key []string
}

// originOfOutput returns the origin annotation of the generator's objects.
func (c generatorConfig) originOfOutput() *resource.Origin {
	by := kyaml.ResourceIdentifier{TypeMeta: kyaml.TypeMeta{APIVersion: c.GetApiVersion(), Kind: c.GetKind()}, NameMeta: kyaml.NameMeta{Name: c.GetName(), Namespace: c.GetNamespace()}}
	return configuredBy(c.origin, by)
}

func configuredBy(file *resource.Origin, by kyaml.ResourceIdentifier) *resource.Origin {
	return &resource.Origin{Repo: file.Repo, Ref: file.Ref, ConfiguredIn: file.Path, ConfiguredBy: by}
}

func (c generatorConfig) isBuiltin(kind string) bool {
	return c.GetApiVersion() == konfig.BuiltinPluginApiVersion && c.GetKind() == kind
}

// replaceGenerators rewrites a kustomization so that it has the objects of its charts and KSOPS generators, and no plugin that runs a program.
func (w *walk) replaceGenerators(ctx context.Context, k *kustomization) error {
	for _, args := range k.ConfigMapGenerator {
		k.addGenerated("ConfigMap", args.GeneratorArgs, k.file.String())
	}
	for _, args := range k.SecretGenerator {
		k.addGenerated("Secret", args.GeneratorArgs, k.file.String())
	}
	configs, err := w.generatorConfigs(ctx, k)
	if err != nil {
		return err
	}
	s := &stages{walk: w, k: k}
	k.generators = nil
	// Continue after a file that isn't fetched yet, to request the others too.
	failures := []error{s.addHelmCharts()}
	for _, config := range configs {
		failures = append(failures, s.addGenerator(config))
	}
	k.components = append(s.components, k.components...)
	return errors.Join(failures...)
}

// addGenerated records the object of a ConfigMap or Secret generator, unless it changes one that exists.
func (k *kustomization) addGenerated(kind string, args types.GeneratorArgs, label string) {
	if behavior := types.NewGenerationBehavior(args.Behavior); behavior != types.BehaviorMerge && behavior != types.BehaviorReplace {
		k.generated = append(k.generated, input{apiVersion: "v1", kind: kind, name: args.Name, namespace: args.Namespace, label: label, origin: k.fileOrigin()})
	}
}

// generatorConfigs returns what a kustomization's generators field configures. That takes a build, because an entry may be a folder with patches.
func (w *walk) generatorConfigs(ctx context.Context, k *kustomization) (configs []generatorConfig, _ error) {
	if len(k.generators) == 0 {
		return nil, nil
	}
	only := &kustomization{file: k.file, rootNode: k.rootNode, origin: k.origin, Kustomization: &types.Kustomization{
		SortOptions:       &types.SortOptions{Order: types.FIFOSortOrder},
		CommonAnnotations: map[string]string{konfig.IgnoredByKustomizeAnnotation: "false"},
	}}
	var files []*entry
	for _, e := range k.generators {
		// Inline configurations run first.
		if e.folder == nil && e.file == (repoPath{}) {
			only.resources = append(only.resources, w.addFile(k, []byte(e.name), e.label, e.origin))
		} else {
			files = append(files, e)
		}
	}
	only.resources = append(only.resources, files...)
	all, err := w.run(ctx, only)
	if err == nil && len(w.files.round.Pending) > 0 {
		return nil, errNotFetched
	}
	for _, built := range all {
		config := generatorConfig{built.Resource, built.from.label, built.from.origin, []string{"generators"}}
		if i := slices.IndexFunc(k.generators, func(e *entry) bool { return e.label == config.label }); i >= 0 {
			config.key = k.generators[i].key
		}
		configs = append(configs, config)
	}
	return configs, err
}

// stages keeps a kustomization's generators in their order, when some are charts. The library takes a chart's output only as a resource,
// and reads resources before it runs generators. So charts, and the generators after them, move to components that run before the others.
type stages struct {
	*walk
	k          *kustomization
	components []*entry
}

// newStage returns an entry for an empty kustomization that sees the same files as from does.
func (w *walk) newStage(from *kustomization, kind string) *entry {
	w.stages++
	stage := &kustomization{Kustomization: &types.Kustomization{TypeMeta: types.TypeMeta{Kind: kind}}, file: from.file, rootNode: from.rootNode, origin: from.origin}
	stage.file.stage = w.stages
	return &entry{name: w.files.relativePath(from.dir(), stage.dir()), folder: stage}
}

// current returns the kustomization that runs the next generator.
func (s *stages) current() *kustomization {
	if len(s.components) == 0 {
		return s.k
	}
	return s.components[len(s.components)-1].folder
}

func (s *stages) addHelmCharts() error {
	var failures []error
	for i, entry := range s.k.HelmCharts {
		config := chartConfig{HelmChart: entry}
		if s.k.HelmGlobals != nil {
			config.HelmGlobals = *s.k.HelmGlobals
		}
		text, err := yaml.Marshal(config)
		if err == nil {
			at := chartPlace{s.k.file.String(), func() int { return s.k.rootNode().At("helmCharts", strconv.Itoa(i)).Line() }}
			by := kyaml.ResourceIdentifier{TypeMeta: kyaml.TypeMeta{APIVersion: konfig.BuiltinPluginApiVersion, Kind: chartGenerator}}
			err = s.addChart(text, at, configuredBy(s.k.fileOrigin(), by), true)
		}
		failures = append(failures, err)
	}
	s.k.HelmCharts, s.k.HelmGlobals = nil, nil
	return errors.Join(failures...)
}

func (s *stages) addGenerator(config generatorConfig) error {
	if isKSOPS(&config.RNode) {
		builtin, err := generator{s.walk, s.k, config.key, config}.generate()
		for _, each := range builtin {
			s.keep(config, []byte(each.MustString()))
		}
		return err
	}
	text, err := config.AsYAML()
	if err != nil {
		return libraryError{err, s.k, config.label}
	}
	if config.isBuiltin(chartGenerator) {
		at := chartPlace{config.label, func() int { return 0 }}
		if config.label == s.k.file.String() {
			at.line = func() int { return s.k.rootNode().At(config.key...).Line() }
		}
		return s.addChart(text, at, config.originOfOutput(), false)
	}
	args := types.GeneratorArgs{Name: config.GetName(), Namespace: config.GetNamespace()}
	if kind := strings.TrimSuffix(config.GetKind(), "Generator"); (kind == "ConfigMap" || kind == "Secret") && yaml.Unmarshal(text, &args) == nil {
		s.current().addGenerated(kind, args, config.label)
	}
	s.keep(config, text)
	return nil
}

// keep leaves a generator to the library.
func (s *stages) keep(config generatorConfig, text []byte) {
	k := s.current()
	k.generators = append(k.generators, s.addFile(k, text, config.label, config.origin))
}

// markAsChartOutput is the annotation by which the namespace field leaves a chart's objects alone.
const markAsChartOutput = `{apiVersion: builtin, kind: AnnotationsTransformer, metadata: {name: chart}, annotations: {` + konfig.HelmGeneratedAnnotation + `: "true"},
  fieldSpecs: [{path: metadata/annotations, create: true}]}`

func (s *stages) addChart(config []byte, at chartPlace, origin *resource.Origin, inheritsNamespace bool) error {
	c, err := s.prepareChart(s.k, config, at)
	if err != nil {
		return err
	}
	c.inheritsNamespace = inheritsNamespace
	if len(s.components) == 0 || len(s.current().generators) > 0 {
		s.components = append(s.components, s.newStage(s.k, types.ComponentKind))
	}
	// The library adds the annotation, so that it parses the text just as Helm printed it.
	base := s.newStage(s.current(), types.KustomizationKind)
	base.folder.resources, base.folder.transformers = []*entry{{chart: c, label: at.file, origin: origin}}, []*entry{{name: markAsChartOutput}}
	s.current().resources = append(s.current().resources, base)
	return nil
}

// isChart reports whether the kustomization is one that addChart made.
func (k *kustomization) isChart() bool { return len(k.resources) == 1 && k.resources[0].chart != nil }

// idCheckField marks the errors of idChecks.
const idCheckField = "metadata.name."

// idChecks returns validators that fail if one of a chart's objects has an ID that an earlier object had before it was renamed.
// Kustomize refuses that of a generator's object, though not of a resource. A replacement fails if its source matches two objects.
func idChecks(earlier, ofChart []*input) []string {
	var replacements []types.Replacement
	for _, in := range ofChart {
		if slices.ContainsFunc(earlier, func(other *input) bool {
			return len(other.through) > 0 && other.kind == in.kind && other.apiVersion == in.apiVersion && strings.Contains(in.name, other.name)
		}) {
			group, version := resid.ParseGroupVersion(in.apiVersion)
			id := resid.NewResIdWithNamespace(resid.NewGvk(group, version, in.kind), in.name, in.namespace)
			if id.Namespace = id.EffectiveNamespace(); id.IsClusterScoped() {
				id.Namespace = ""
			}
			replacements = append(replacements, types.Replacement{
				Source:  &types.SourceSelector{ResId: id, FieldPath: idCheckField},
				Targets: []*types.TargetSelector{{Select: &types.Selector{LabelSelector: "absent,!absent"}}},
			})
		}
	}
	if len(replacements) == 0 {
		return nil
	}
	text, _ := json.Marshal(replacements) // It has only strings.
	return []string{"{apiVersion: builtin, kind: ReplacementTransformer, metadata: {name: ids-" + strconv.Itoa(ofChart[0].index) + "}, replacements: " + string(text) + "}"}
}
