package catalog

import (
	"cmp"
	"encoding/json"
	"flag"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"maps"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"
)

var update = flag.Bool("update", false, "write the built-in catalogs that the tests compare")

func expectBuiltin(t *testing.T, c *Catalog) {
	t.Helper()
	got, name := must(c.Encode()), builtinPath(c.Minor())
	if *update {
		if err := os.WriteFile(name, got, 0o644); err != nil {
			t.Fatal(err)
		}
	}
	// The first two lines hold the version, and any patch release will do.
	if diff := gocmp.Diff(strings.Split(string(must(os.ReadFile(name))), "\n")[2:], strings.Split(string(got), "\n")[2:]); diff != "" {
		t.Errorf("%s differs from %s (-built in +now):\n%s", name, c.Version(), diff)
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// A version that is newer than any server at hand is derived from the newest captured one and from k8s.io/api. That module keeps a sample of
// each kind, with every field set, for each recent release. The samples tell which of its types and fields a release had.
func TestBuiltinMatchesLibraries(t *testing.T) {
	if testing.Short() {
		t.Skip("it parses the sources of k8s.io/api")
	}
	lib := &library{dir: strings.TrimSpace(string(must(exec.Command("go", "list", "-m", "-f", "{{.Dir}}", "k8s.io/api").Output()))), packages: map[string]*sourcePackage{}}
	captured := must(Builtin(NewestCaptured))
	for minor := NewestCaptured + 1; minor <= NewestMinor; minor++ {
		expectBuiltin(t, lib.derive(captured, minor))
	}
	// From the version before, the same method must find the kinds and fields that a real server has.
	derived := lib.derive(must(Builtin(NewestCaptured-1)), NewestCaptured)
	for _, kind := range captured.Kinds() {
		if got, _ := derived.Kind(schema.FromAPIVersionAndKind(kind.APIVersion, kind.Kind)); kind.IsStable() && got != kind {
			t.Errorf("got %+v, want %+v", got, kind)
		}
	}
	for name := range derived.schemas {
		got, want := must(derived.Schema(name)), must(captured.Schema(name))
		if diff := gocmp.Diff(slices.Sorted(maps.Keys(want.Properties)), slices.Sorted(maps.Keys(got.Properties))); diff != "" && strings.HasPrefix(name, "io.k8s.api.") {
			t.Errorf("%s (-served +derived):\n%s", name, diff)
		}
	}
}

// library is the source of k8s.io/api.
type library struct {
	dir      string
	packages map[string]*sourcePackage
}

// sourcePackage has what reflection can't tell about a package's types.
type sourcePackage struct {
	// comments are keyed by "Type" and "Type.Field". constants are keyed by type.
	comments  map[string]string
	constants map[string][]string
}

func (l *library) source(t reflect.Type) *sourcePackage {
	dir, isAPI := strings.CutPrefix(t.PkgPath(), "k8s.io/api/")
	if l.packages[dir] != nil {
		return l.packages[dir]
	}
	p := &sourcePackage{map[string]string{}, map[string][]string{}}
	if l.packages[dir] = p; !isAPI {
		return p
	}
	for _, name := range must(filepath.Glob(filepath.Join(l.dir, dir, "*types*.go"))) {
		if !strings.Contains(name, "generated") {
			p.read(must(parser.ParseFile(token.NewFileSet(), name, nil, parser.ParseComments|parser.SkipObjectResolution)))
		}
	}
	return p
}

func (p *sourcePackage) read(file *ast.File) {
	previous := file.Package
	for _, declaration := range file.Decls {
		// A blank line may part a type from its markers.
		var above string
		for _, comment := range file.Comments {
			if previous < comment.Pos() && comment.End() < declaration.Pos() {
				above += comment.Text()
			}
		}
		previous = declaration.End()
		ast.Inspect(declaration, func(node ast.Node) bool {
			switch node := node.(type) {
			case *ast.TypeSpec:
				p.comments[node.Name.Name] = above
				if fields, ok := node.Type.(*ast.StructType); ok {
					for _, field := range fields.Fields.List {
						for _, name := range field.Names {
							p.comments[node.Name.Name+"."+name.Name] = field.Doc.Text()
						}
					}
				}
			case *ast.ValueSpec:
				for _, value := range node.Values {
					if literal, ok := value.(*ast.BasicLit); ok && literal.Kind == token.STRING {
						p.constants[fmt.Sprint(node.Type)] = append(p.constants[fmt.Sprint(node.Type)], must(strconv.Unquote(literal.Value)))
					}
				}
			}
			return true
		})
	}
}

func (p *sourcePackage) isMarked(name, marker string) bool {
	return slices.Contains(strings.Fields(p.comments[name]), marker)
}

// sample returns an error if a release doesn't have the kind.
func (l *library) sample(gvk schema.GroupVersionKind, minor int) ([]byte, error) {
	release := fmt.Sprintf("v1.%d.0", minor)
	if minor == NewestMinor {
		release = "HEAD"
	}
	return os.ReadFile(filepath.Join(l.dir, "testdata", release, fmt.Sprintf("%s.%s.%s.json", cmp.Or(gvk.Group, "core"), gvk.Version, gvk.Kind)))
}

// derivation makes the catalog of one version.
type derivation struct {
	*library
	base *Catalog
	// sampled has the fields that the samples set in each type.
	sampled     map[reflect.Type]map[string]bool
	definitions map[string]json.RawMessage
	kept        map[string]bool
}

// droppedKinds were served after the newest captured version, and k8s.io/api no longer has their types. They get no schema.
var droppedKinds = []Kind{
	{APIVersion: "scheduling.k8s.io/v1alpha1", Kind: "Workload", Namespaced: true},
	{APIVersion: "scheduling.k8s.io/v1alpha2", Kind: "PodGroup", Namespaced: true, HasStatus: true},
	{APIVersion: "scheduling.k8s.io/v1alpha2", Kind: "Workload", Namespaced: true},
}

func (l *library) derive(base *Catalog, minor int) *Catalog {
	d := &derivation{l, base, map[reflect.Type]map[string]bool{}, map[string]json.RawMessage{}, map[string]bool{}}
	types := scheme.Scheme.AllKnownTypes()
	candidates := map[schema.GroupVersionKind]Kind{}
	for gvk, t := range types {
		if source := l.source(t); source.isMarked(t.Name(), "+genclient") && !source.isMarked(t.Name(), "+genclient:noVerbs") {
			if _, err := l.sample(gvk, base.Minor()); err != nil {
				_, hasStatus := t.FieldByName("Status")
				candidates[gvk] = Kind{APIVersion: gvk.GroupVersion().String(), Kind: gvk.Kind, HasStatus: hasStatus, Namespaced: !source.isMarked(t.Name(), "+genclient:nonNamespaced")}
			}
		}
	}
	for _, kind := range slices.Concat(base.Kinds(), droppedKinds) {
		candidates[schema.FromAPIVersionAndKind(kind.APIVersion, kind.Kind)] = kind
	}
	f := file{Format: formatVersion, Version: fmt.Sprintf("v1.%d.0", minor), Definitions: d.definitions}
	for gvk, kind := range candidates {
		text, err := l.sample(gvk, minor)
		lifecycle, _ := LifecycleOf(gvk)
		// The kinds of other modules have no sample.
		if err != nil && scheme.Scheme.IsGroupRegistered(gvk.Group) || lifecycle.Removed > 0 && minor >= lifecycle.Removed {
			continue
		}
		var sample any
		if types[gvk] != nil && json.Unmarshal(text, &sample) == nil {
			d.note(types[gvk], sample)
		}
		f.Kinds = append(f.Kinds, kind)
	}
	slices.SortFunc(f.Kinds, func(a, b Kind) int {
		return cmp.Or(cmp.Compare(a.APIVersion, b.APIVersion), cmp.Compare(a.Kind, b.Kind))
	})
	for i, kind := range f.Kinds {
		t := types[schema.FromAPIVersionAndKind(kind.APIVersion, kind.Kind)]
		if kind.Kind == "CustomResourceDefinition" {
			t = reflect.TypeFor[apiextensionsv1.CustomResourceDefinition]()
		}
		if t != nil {
			f.Kinds[i].Schema = d.schemaOf(t, nil).Ref
		}
	}
	for _, kind := range f.Kinds {
		d.keep(&Schema{Ref: kind.Schema})
	}
	return must(index(f))
}

// jsonFields returns a struct's fields by their JSON names, including those of inline structs.
func jsonFields(t reflect.Type) map[string]reflect.StructField {
	fields := map[string]reflect.StructField{}
	for field := range t.Fields() {
		if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "" {
			fields[name] = field
		} else if field.Anonymous && field.Type.Kind() == reflect.Struct {
			maps.Copy(fields, jsonFields(field.Type))
		}
	}
	return fields
}

// note records the fields that a sample sets.
func (d *derivation) note(t reflect.Type, sample any) {
	fields, _ := sample.(map[string]any)
	items, _ := sample.([]any)
	switch t.Kind() {
	case reflect.Pointer:
		d.note(t.Elem(), sample)
	case reflect.Slice, reflect.Map:
		for _, item := range slices.AppendSeq(items, maps.Values(fields)) {
			d.note(t.Elem(), item)
		}
	case reflect.Struct:
		if d.sampled[t] == nil {
			d.sampled[t] = map[string]bool{}
		}
		known := jsonFields(t)
		for name, value := range fields {
			if d.sampled[t][name] = true; known[name].Type != nil {
				d.note(known[name].Type, value)
			}
		}
	}
}

// schemaOf returns a type's schema. was is the same field's schema in the captured version, or nil. A new field gets no enum and is never
// required, because a server drops it while its feature gate is off.
func (d *derivation) schemaOf(t reflect.Type, was *Schema) *Schema {
	var s Schema
	if was != nil {
		s = *was
	}
	_, hasOwnDecoder := reflect.PointerTo(t).MethodByName("UnmarshalJSON")
	switch kind := t.Kind(); {
	case kind == reflect.Pointer:
		return d.schemaOf(t.Elem(), was)
	case hasOwnDecoder:
		if was == nil {
			s = map[string]Schema{"Quantity": {Format: FormatQuantity}, "IntOrString": {Format: FormatIntOrString}, "Time": {Type: "string", Format: FormatDateTime}}[t.Name()]
		}
	case kind == reflect.Struct && (was == nil || was.Ref != "") && t.NumField() > 0:
		s = Schema{Ref: d.define(t)}
	case kind == reflect.Slice && t.Elem().Kind() == reflect.Uint8:
		s = Schema{Type: "string", Format: FormatByte}
	case kind == reflect.Slice:
		s.Type, s.Items = "array", d.schemaOf(t.Elem(), s.Items)
	case kind == reflect.Map:
		s.Type, s.AdditionalProperties = "object", d.schemaOf(t.Elem(), s.AdditionalProperties)
	case len(s.Enum) > 0:
		s.Enum = slices.Compact(slices.Sorted(slices.Values(slices.Concat(s.Enum, d.source(t).constants[t.Name()]))))
	case was == nil:
		s = map[reflect.Kind]Schema{
			reflect.String: {Type: "string"}, reflect.Bool: {Type: "boolean"},
			reflect.Int32: {Type: "integer", Format: FormatInt32}, reflect.Int64: {Type: "integer", Format: "int64"},
		}[kind]
	}
	return &s
}

// define adds a struct's definition, and returns its name.
func (d *derivation) define(t reflect.Type) string {
	name := strings.ReplaceAll(path.Join("io.k8s", strings.TrimPrefix(t.PkgPath(), "k8s.io/"), t.Name()), "/", ".")
	if d.definitions[name] != nil {
		return name
	}
	d.definitions[name] = json.RawMessage("{}")
	was, _ := d.base.Schema(name)
	was = cmp.Or(was, &Schema{})
	s, fields := Schema{Type: "object", Properties: map[string]*Schema{}}, jsonFields(t)
	// A field that k8s.io/api has since dropped may have any value.
	for key := range d.sampled[t] {
		s.Properties[key] = cmp.Or(was.Properties[key], &Schema{})
	}
	for key, field := range fields {
		// The samples leave out a field that would repeat a type above it.
		if len(d.sampled[t]) == 0 || d.sampled[t][key] || was.Properties[key] != nil {
			s.Properties[key] = d.schemaOf(field.Type, was.Properties[key])
		}
	}
	s.Required = slices.DeleteFunc(slices.Clone(was.Required), func(key string) bool {
		return s.Properties[key] == nil || d.source(t).isMarked(t.Name()+"."+fields[key].Name, "+optional")
	})
	d.definitions[name] = must(json.Marshal(s))
	return name
}

// keep copies the captured definitions that a schema needs, and that no Go type has given.
func (d *derivation) keep(s *Schema) {
	if s == nil {
		return
	}
	if s.Ref != "" && !d.kept[s.Ref] {
		if d.kept[s.Ref] = true; d.definitions[s.Ref] == nil {
			d.definitions[s.Ref] = d.base.file.Definitions[s.Ref]
		}
		var definition Schema
		if err := json.Unmarshal(d.definitions[s.Ref], &definition); err != nil {
			panic(err)
		}
		d.keep(&definition)
	}
	for _, child := range slices.AppendSeq([]*Schema{s.Items, s.AdditionalProperties}, maps.Values(s.Properties)) {
		d.keep(child)
	}
}
