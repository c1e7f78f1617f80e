package hcl

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/ext/tryfunc"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"
	"github.com/zclconf/go-cty/cty/function/stdlib"
	"sigs.k8s.io/yaml"

	"github.com/sluice-run/sluice/internal/model/source"
	"github.com/sluice-run/sluice/internal/model/yamlfile"
)

// functions returns the functions that expressions may call. File paths are relative to dir.
// No function reads the clock, random numbers or the environment, because equal inputs must render an equal branch.
func functions(tree *source.Tree, dir string) map[string]function.Function {
	return map[string]function.Function{
		"abs":             stdlib.AbsoluteFunc,
		"can":             tryfunc.CanFunc,
		"ceil":            stdlib.CeilFunc,
		"chomp":           stdlib.ChompFunc,
		"chunklist":       stdlib.ChunklistFunc,
		"coalesce":        stdlib.CoalesceFunc,
		"coalescelist":    stdlib.CoalesceListFunc,
		"compact":         stdlib.CompactFunc,
		"concat":          stdlib.ConcatFunc,
		"contains":        stdlib.ContainsFunc,
		"csvdecode":       stdlib.CSVDecodeFunc,
		"deepmerge":       deepMergeFunc(),
		"direxists":       existsFunc(tree, dir, source.Dir),
		"distinct":        stdlib.DistinctFunc,
		"element":         stdlib.ElementFunc,
		"endswith":        stringPredicate(strings.HasSuffix),
		"file":            fileFunc(tree, dir),
		"fileexists":      existsFunc(tree, dir, source.File),
		"flatten":         stdlib.FlattenFunc,
		"floor":           stdlib.FloorFunc,
		"format":          stdlib.FormatFunc,
		"formatdate":      stdlib.FormatDateFunc,
		"formatlist":      stdlib.FormatListFunc,
		"indent":          stdlib.IndentFunc,
		"join":            stdlib.JoinFunc,
		"jsondecode":      stdlib.JSONDecodeFunc,
		"jsonencode":      stdlib.JSONEncodeFunc,
		"keys":            stdlib.KeysFunc,
		"length":          lengthFunc(),
		"log":             stdlib.LogFunc,
		"lookup":          stdlib.LookupFunc,
		"lower":           stdlib.LowerFunc,
		"max":             stdlib.MaxFunc,
		"merge":           stdlib.MergeFunc,
		"min":             stdlib.MinFunc,
		"parseint":        stdlib.ParseIntFunc,
		"pow":             stdlib.PowFunc,
		"range":           stdlib.RangeFunc,
		"regex":           stdlib.RegexFunc,
		"regexall":        stdlib.RegexAllFunc,
		"regexreplace":    stdlib.RegexReplaceFunc,
		"replace":         stdlib.ReplaceFunc,
		"reverse":         stdlib.ReverseListFunc,
		"setintersection": stdlib.SetIntersectionFunc,
		"setproduct":      stdlib.SetProductFunc,
		"setsubtract":     stdlib.SetSubtractFunc,
		"setunion":        stdlib.SetUnionFunc,
		"signum":          stdlib.SignumFunc,
		"slice":           stdlib.SliceFunc,
		"sort":            stdlib.SortFunc,
		"split":           stdlib.SplitFunc,
		"startswith":      stringPredicate(strings.HasPrefix),
		"strcontains":     stringPredicate(strings.Contains),
		"strlen":          stdlib.StrlenFunc,
		"strrev":          stdlib.ReverseFunc,
		"substr":          stdlib.SubstrFunc,
		"timeadd":         stdlib.TimeAddFunc,
		"title":           stdlib.TitleFunc,
		"tobool":          stdlib.MakeToFunc(cty.Bool),
		"tolist":          stdlib.MakeToFunc(cty.List(cty.DynamicPseudoType)),
		"tomap":           stdlib.MakeToFunc(cty.Map(cty.DynamicPseudoType)),
		"tonumber":        stdlib.MakeToFunc(cty.Number),
		"toset":           stdlib.MakeToFunc(cty.Set(cty.DynamicPseudoType)),
		"tostring":        stdlib.MakeToFunc(cty.String),
		"trim":            stdlib.TrimFunc,
		"trimprefix":      stdlib.TrimPrefixFunc,
		"trimspace":       stdlib.TrimSpaceFunc,
		"trimsuffix":      stdlib.TrimSuffixFunc,
		"try":             tryfunc.TryFunc,
		"upper":           stdlib.UpperFunc,
		"values":          stdlib.ValuesFunc,
		"yamldecode":      stringFunc(cty.DynamicPseudoType, decodeYAML),
		"yamlencode":      yamlEncodeFunc(),
		"zipmap":          stdlib.ZipmapFunc,
	}
}

func stringFunc(result cty.Type, impl func(string) (cty.Value, error)) function.Function {
	return function.New(&function.Spec{
		Params: []function.Parameter{{Name: "text", Type: cty.String}},
		Type:   function.StaticReturnType(result),
		Impl:   func(args []cty.Value, _ cty.Type) (cty.Value, error) { return impl(args[0].AsString()) },
	})
}

func stringPredicate(test func(text, part string) bool) function.Function {
	return function.New(&function.Spec{
		Params: []function.Parameter{{Name: "text", Type: cty.String}, {Name: "part", Type: cty.String}},
		Type:   function.StaticReturnType(cty.Bool),
		Impl: func(args []cty.Value, _ cty.Type) (cty.Value, error) {
			return cty.BoolVal(test(args[0].AsString(), args[1].AsString())), nil
		},
	})
}

// lengthFunc accepts strings and objects as well as collections, like OpenTofu's length.
func lengthFunc() function.Function {
	return function.New(&function.Spec{
		Params: []function.Parameter{{Name: "value", Type: cty.DynamicPseudoType}},
		Type:   function.StaticReturnType(cty.Number),
		Impl: func(args []cty.Value, _ cty.Type) (cty.Value, error) {
			switch kind := args[0].Type(); {
			case kind == cty.String:
				return stdlib.Strlen(args[0])
			case kind.IsObjectType():
				return cty.NumberIntVal(int64(len(kind.AttributeTypes()))), nil
			}
			return stdlib.Length(args[0])
		},
	})
}

// joinPath doesn't clean the path, because only the tree can resolve a .. that follows a symbolic link.
func joinPath(dir, name string) string {
	if dir == "." || path.IsAbs(name) {
		return name
	}
	return dir + "/" + name
}

func existsFunc(tree *source.Tree, dir string, kind source.Kind) function.Function {
	return stringFunc(cty.Bool, func(name string) (cty.Value, error) {
		entry, err := tree.Reader().Stat(joinPath(dir, name))
		if errors.Is(err, fs.ErrNotExist) {
			return cty.False, nil
		}
		return cty.BoolVal(entry.Kind == kind), err
	})
}

func fileFunc(tree *source.Tree, dir string) function.Function {
	return stringFunc(cty.String, func(name string) (cty.Value, error) {
		content, err := tree.Reader().ReadFile(joinPath(dir, name))
		if err == nil && !utf8.Valid(content.Data) {
			return cty.NilVal, fmt.Errorf("%s is not UTF-8 text", name)
		}
		return cty.StringVal(strings.TrimPrefix(string(content.Data), byteOrderMark)), err
	})
}

func decodeYAML(text string) (cty.Value, error) {
	if err := yamlfile.CheckLimits("", []byte(text)); err != nil {
		return cty.NilVal, err
	}
	asJSON, err := yaml.YAMLToJSON([]byte(text))
	if err != nil {
		line, cause := yamlfile.SplitError(err)
		return cty.NilVal, fmt.Errorf("not valid YAML near line %d: %s", max(1, line), cause)
	}
	return stdlib.JSONDecode(cty.StringVal(string(asJSON)))
}

// declaresFunc implements declares(), which reports whether there is a top-level block of any of the given types.
func declaresFunc(blocks []*hcl.Block) function.Function {
	return function.New(&function.Spec{
		VarParam: &function.Parameter{Name: "types", Type: cty.String},
		Type:     function.StaticReturnType(cty.Bool),
		Impl: func(args []cty.Value, _ cty.Type) (cty.Value, error) {
			return cty.BoolVal(slices.ContainsFunc(blocks, func(block *hcl.Block) bool {
				return slices.ContainsFunc(args, func(kind cty.Value) bool { return kind.AsString() == block.Type })
			})), nil
		},
	})
}

func isMapping(value cty.Value) bool {
	return !value.IsNull() && (value.Type().IsObjectType() || value.Type().IsMapType())
}

// deepMergeFunc merges objects the way Helm merges values files. It skips null arguments.
func deepMergeFunc() function.Function {
	return function.New(&function.Spec{
		VarParam: &function.Parameter{Name: "objects", Type: cty.DynamicPseudoType, AllowNull: true, AllowDynamicType: true},
		Type:     function.StaticReturnType(cty.DynamicPseudoType),
		Impl: func(args []cty.Value, _ cty.Type) (cty.Value, error) {
			merged := cty.EmptyObjectVal
			for i, arg := range args {
				if isMapping(arg) {
					merged = deepMerge(merged, arg)
				} else if !arg.IsNull() {
					return cty.NilVal, function.NewArgErrorf(i, "an object is required")
				}
			}
			return merged, nil
		},
	})
}

func deepMerge(base, override cty.Value) cty.Value {
	if !base.IsKnown() || !override.IsKnown() {
		return cty.DynamicVal
	}
	if !isMapping(base) || !isMapping(override) {
		return override
	}
	merged := map[string]cty.Value{}
	for _, object := range []cty.Value{base, override} {
		for key, value := range object.AsValueMap() {
			if existing, exists := merged[key]; exists {
				value = deepMerge(existing, value)
			}
			merged[key] = value
		}
	}
	return cty.ObjectVal(merged)
}

func yamlEncodeFunc() function.Function {
	return function.New(&function.Spec{
		Params: []function.Parameter{{Name: "value", Type: cty.DynamicPseudoType, AllowNull: true, AllowDynamicType: true}},
		Type:   function.StaticReturnType(cty.String),
		Impl: func(args []cty.Value, _ cty.Type) (cty.Value, error) {
			if !args[0].IsWhollyKnown() {
				return cty.UnknownVal(cty.String), nil
			}
			asJSON, _, err := toGo[json.RawMessage](args[0])
			if err != nil {
				return cty.NilVal, err
			}
			text, err := yaml.JSONToYAML(asJSON)
			return cty.StringVal(string(text)), err
		},
	})
}
