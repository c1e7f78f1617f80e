package kustomize

import (
	"bytes"
	"maps"
	"slices"
	"strconv"
	"strings"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/resource"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/sluice-run/sluice/internal/model/manifest"
	"github.com/sluice-run/sluice/internal/model/yamlfile"
	"github.com/sluice-run/sluice/internal/render/helm"
)

// input is an object as it enters a build: from a file, a generator or a chart.
type input struct {
	apiVersion, kind, name, namespace string
	// isLocal is true if it will be left out of the output.
	isLocal bool
	// label is the file that findings name, and origin is what origin annotations name.
	label  string
	origin *resource.Origin
	// index is its place among the layout's inputs.
	index int
	// through has the kustomizations and components that may change it, in order.
	through []*kustomization
	// rendered is the object as its chart rendered it, or nil. unstable are its random fields.
	rendered *manifest.Document
	unstable []helm.Unstable
}

// objectsIn returns the objects in a file of manifests.
func objectsIn(text []byte) (objects []input) {
	var add func(node yamlfile.Node)
	add = func(node yamlfile.Node) {
		kind, metadata, items := node.At("kind").Text(), node.At("metadata"), node.At("items")
		if strings.HasSuffix(kind, "List") && items.Exists() {
			for i := 0; items.IsList() && items.At(strconv.Itoa(i)).Exists(); i++ {
				add(items.At(strconv.Itoa(i)))
			}
		} else if kind != "" {
			local := metadata.At("annotations", konfig.IgnoredByKustomizeAnnotation)
			objects = append(objects, input{
				apiVersion: node.At("apiVersion").Text(), kind: kind, name: metadata.At("name").Text(), namespace: metadata.At("namespace").Text(),
				isLocal: local.Exists() && local.Text() != "false",
			})
		}
	}
	for _, part := range documents(text) {
		add(yamlfile.RootNode(part.Text))
	}
	return objects
}

// matchByName returns the input that each object was probably made from, or nil: the one of its kind with the longest name that is part
// of its own. That is certain enough if it pairs every input with one object.
func matchByName(objects []*resource.Resource, inputs []*input) (from []*input, isCertain bool) {
	byKind, unmatched := map[string][]*input{}, map[*input]bool{}
	for _, in := range inputs {
		if !in.isLocal {
			byKind[in.kind], unmatched[in] = append(byKind[in.kind], in), true
		}
	}
	isCertain = len(objects) == len(unmatched)
	for _, object := range objects {
		var best *input
		name, namespace, bestScore, isTie := object.GetName(), object.GetNamespace(), 0, false
		for _, in := range byKind[object.GetKind()] {
			score := 2 * len(in.name)
			if in.namespace == namespace && in.name == name {
				score++
			}
			if score >= bestScore && strings.Contains(name, in.name) {
				best, bestScore, isTie = in, score, score == bestScore
			}
		}
		from, isCertain = append(from, best), isCertain && unmatched[best] && !isTie
		delete(unmatched, best)
	}
	return from, isCertain
}

// tagAnnotation has an object's index among the inputs. JSON patches can't remove annotations with this prefix.
const tagAnnotation = "internal.config.kubernetes.io/sluice-tag"

// matchByTag corrects from by the same build with tags.
func matchByTag(from []*input, objects, tagged []*resource.Resource, inputs []*input) {
	for i := range min(len(objects), len(tagged)) {
		index, err := strconv.Atoi(tagged[i].GetAnnotations(tagAnnotation)[tagAnnotation])
		if err == nil && index >= 0 && index < len(inputs) && len(tagged) == len(objects) && tagged[i].GetKind() == objects[i].GetKind() {
			from[i] = inputs[index]
		}
	}
}

// tagObjects returns a file of manifests with tags. inputs are its objects.
func tagObjects(text []byte, inputs []*input) []byte {
	indexes := map[[3]string]int{}
	for _, in := range inputs {
		indexes[[3]string{in.kind, in.name, in.namespace}] = in.index
	}
	var tagged bytes.Buffer
	nodes, _ := resource.NewFactory(nil).RNodesFromBytes(text) // The build without tags has read it.
	for _, node := range nodes {
		if index, isKnown := indexes[[3]string{node.GetKind(), node.GetName(), node.GetNamespace()}]; isKnown {
			_ = node.PipeE(yaml.SetAnnotation(tagAnnotation, strconv.Itoa(index))) // Its name then decides.
		}
		tagged.WriteString("---\n" + node.MustString())
	}
	return tagged.Bytes()
}

// tagGenerators makes a kustomization's generators tag the objects that they create. It changes nothing that k shares with another.
func tagGenerators(k *types.Kustomization, generated []*input) {
	tag := func(kind string, args *types.GeneratorArgs) {
		at := slices.IndexFunc(generated, func(in *input) bool { return in.kind == kind && in.name == args.Name && in.namespace == args.Namespace })
		if at < 0 {
			return
		}
		var options types.GeneratorOptions
		if args.Options != nil {
			options = *args.Options
		}
		annotations := map[string]string{tagAnnotation: strconv.Itoa(generated[at].index)}
		maps.Copy(annotations, options.Annotations)
		options.Annotations, args.Options = annotations, &options
	}
	k.ConfigMapGenerator, k.SecretGenerator = slices.Clone(k.ConfigMapGenerator), slices.Clone(k.SecretGenerator)
	for i := range k.ConfigMapGenerator {
		tag("ConfigMap", &k.ConfigMapGenerator[i].GeneratorArgs)
	}
	for i := range k.SecretGenerator {
		tag("Secret", &k.SecretGenerator[i].GeneratorArgs)
	}
}

// changedBy returns the ChangedBy of the object that was made from the input, and ended up with the given name.
func (in *input) changedBy(root *kustomization, name string) manifest.FileList {
	files := []string{root.file.String()}
	add := func(file string) {
		if !slices.Contains(files, file) {
			files = append(files, file)
		}
	}
	for _, k := range slices.Backward(in.through) {
		add(k.file.String())
		for _, c := range slices.Backward(k.changes) {
			if c.mayChange(in.kind, in.name, name) {
				add(c.label)
			}
		}
	}
	return manifest.NewFileList(files)
}

// randomFieldsIn returns the random fields of a chart's object that survived the build.
func (in *input) randomFieldsIn(built *manifest.Document) (remaining []helm.Unstable) {
	for _, u := range in.unstable {
		if field, remains := u.Field.AfterTransform(in.rendered, built); remains {
			u.Field = field
			remaining = append(remaining, u)
		}
	}
	return remaining
}
