package kustomize

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/json"
	"errors"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/joho/godotenv"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/kio"
	"sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/sluice-run/sluice/internal/render/sops"
	"github.com/sluice-run/sluice/internal/runtimes/filerequest"
)

// ksops is the configuration of a KSOPS generator. Sluice makes the objects that the plugin would.
type ksops struct {
	Files      []string
	SecretFrom []struct {
		Files, BinaryFiles, Envs []string
		Metadata                 types.ObjectMeta
		Type                     string
	}
}

// The annotations by which a generator plugin sets its options, and the one that the library turns the first into.
const (
	needsHashAnnotation = "kustomize.config.k8s.io/needs-hash"
	behaviorAnnotation  = "kustomize.config.k8s.io/behavior"
	hashAnnotation      = "internal.config.kubernetes.io/needsHashSuffix"
)

func isKSOPS(config *yaml.RNode) bool {
	return config.GetKind() == "ksops" && strings.HasPrefix(config.GetApiVersion(), "viaduct.ai/")
}

// generator is one KSOPS generator. key is its entry in the kustomization.
type generator struct {
	*walk
	k      *kustomization
	key    []string
	config generatorConfig
}

// generate adds the generator's objects to the kustomization. It returns the built-in generators that must run in its place.
func (g generator) generate() (builtin []*yaml.RNode, err error) {
	var settings ksops
	text, err := g.config.MarshalJSON()
	if err != nil || json.Unmarshal(text, &settings) != nil || settings.Files == nil && settings.SecretFrom == nil {
		return nil, g.k.errorf(g.key, "the KSOPS generator needs files, a list of paths, or secretFrom, a list of Secrets").Fix("Correct the generator.")
	}
	objects, err := g.objects(settings)
	if err != nil {
		return nil, err
	}
	for _, object := range objects {
		replacement, err := g.add(object)
		if err != nil {
			return nil, err
		}
		if replacement != nil {
			builtin = append(builtin, replacement)
		}
	}
	return builtin, nil
}

func (g generator) objects(settings ksops) (objects []*yaml.RNode, _ error) {
	// Continue after a file that isn't fetched yet, to request the others too.
	var failures []error
	read := func(name string) []byte {
		text, err := g.decrypted(name)
		failures = append(failures, err)
		return text
	}
	for _, name := range settings.Files {
		text := read(name)
		if _, err := aliasBytes(g.k.dir().join(name).String(), text); err != nil {
			return nil, err
		}
		parsed, err := kio.FromBytes(text)
		if err != nil || slices.ContainsFunc(parsed, func(o *yaml.RNode) bool { return o.GetKind() == "" || o.GetName() == "" }) {
			failures = append(failures, g.k.errorf(g.key, "%s doesn't hold objects with a kind and a name", name).Fix("List a file of other data under secretFrom."))
		}
		objects = append(objects, parsed...)
	}
	for _, from := range settings.SecretFrom {
		texts, binary := map[string]string{}, map[string]string{}
		for _, entry := range from.Files {
			key, name := keyAndPath(entry)
			texts[key] = string(read(name))
		}
		for _, entry := range from.BinaryFiles {
			key, name := keyAndPath(entry)
			binary[key] = base64.StdEncoding.EncodeToString(read(name))
		}
		for _, name := range from.Envs {
			variables, err := godotenv.UnmarshalBytes(read(name))
			if maps.Copy(texts, variables); err != nil {
				// The parser's message quotes the file.
				failures = append(failures, g.k.errorf(g.key, "%s doesn't decrypt to KEY=VALUE lines", name).Fix("Correct it with `sops edit`, and close each quote."))
			}
		}
		secret, err := toNode(struct {
			types.TypeMeta
			Metadata   types.ObjectMeta  `json:"metadata"`
			Type       string            `json:"type,omitempty"`
			StringData map[string]string `json:"stringData,omitempty"`
			Data       map[string]string `json:"data,omitempty"`
		}{types.TypeMeta{APIVersion: "v1", Kind: "Secret"}, from.Metadata, from.Type, texts, binary})
		if objects = append(objects, secret); err != nil || from.Metadata.Name == "" {
			failures = append(failures, g.k.errorf(g.key, "an entry of the KSOPS generator's secretFrom has no metadata.name").Fix("Name the Secret."))
		}
	}
	return objects, errors.Join(failures...)
}

func keyAndPath(entry string) (key, name string) {
	if key, name, hasKey := strings.Cut(entry, "="); hasKey {
		return key, name
	}
	return path.Base(entry), entry
}

func toNode(value any) (*yaml.RNode, error) {
	text, err := json.Marshal(value)
	if err != nil {
		return nil, err
	}
	return yaml.ConvertJSONToYamlNode(string(text))
}

// decrypted returns the text of an encrypted file, whose path is relative to the kustomization.
func (g generator) decrypted(name string) ([]byte, error) {
	target, err := g.k.resolve(g.key, name)
	if err != nil {
		return nil, err
	}
	data, err := g.files.read(target)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, g.k.errorf(g.key, "%s doesn't exist", target).Fix("Correct the path, which is relative to the kustomization, or commit the file.")
	} else if err != nil {
		return nil, err
	}
	file := sops.Parse(target.String(), data)
	if file == nil {
		return nil, g.k.errorf(g.key, "%s is not a file that SOPS has encrypted", target).Fix("Encrypt it with sops, or resolve its merge conflict.")
	}
	file = file.AsManifests()
	g.encrypted = append(g.encrypted, file)
	if g.stamped {
		return file.Text(sops.Stamps(file.Values)), nil
	}
	response, known := g.files.round.Lookup(target.fileRequest(filerequest.Decrypted))
	if !known {
		return nil, errNotFetched
	}
	return bytes.Clone(g.files.round.Files[g.Decrypted[response.ID]]), nil
}

func (g generator) addObject(object *yaml.RNode) *entry {
	return g.addFile(g.k, []byte(object.MustString()), g.config.label, g.config.originOfOutput())
}

// add adds one object. Only a generator can merge with a base's object or replace it. So for those behaviors it returns a built-in
// generator that does that, and adds the object as the first patch.
func (g generator) add(object *yaml.RNode) (builtin *yaml.RNode, err error) {
	annotations := object.GetAnnotations()
	behavior := types.NewGenerationBehavior(annotations[behaviorAnnotation])
	needsHash, err := strconv.ParseBool(cmp.Or(annotations[needsHashAnnotation], "false"))
	if err != nil {
		return nil, g.k.errorf(g.key, "the annotation %s is not true or false", needsHashAnnotation).Fix("Correct it.")
	}
	delete(annotations, needsHashAnnotation)
	delete(annotations, behaviorAnnotation)
	isNew := behavior != types.BehaviorMerge && behavior != types.BehaviorReplace
	if isNew && needsHash {
		annotations[hashAnnotation] = "enabled"
	}
	if err := object.SetAnnotations(annotations); err != nil {
		return nil, err
	}
	if isNew {
		g.k.resources = append(g.k.resources, g.addObject(object))
		return nil, nil
	}
	if kind := object.GetKind(); kind != "Secret" && kind != "ConfigMap" {
		return nil, g.k.errorf(g.key, "a KSOPS generator can %s only a Secret or a ConfigMap", behavior).Fix("Remove the annotation %s.", behaviorAnnotation)
	}
	patches := &g.k.PatchesStrategicMerge //nolint:staticcheck // It is applied before the field that replaces it.
	*patches = slices.Insert(*patches, g.k.merged, types.PatchStrategicMerge(g.addObject(object).name))
	g.k.merged++
	return toNode(struct {
		types.TypeMeta
		Metadata types.ObjectMeta       `json:"metadata"`
		Behavior string                 `json:"behavior"`
		Options  types.GeneratorOptions `json:"options"`
	}{
		types.TypeMeta{APIVersion: "builtin", Kind: object.GetKind() + "Generator"}, types.ObjectMeta{Name: object.GetName(), Namespace: object.GetNamespace()},
		behavior.String(), types.GeneratorOptions{DisableNameSuffixHash: !needsHash},
	})
}
