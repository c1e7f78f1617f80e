package opa

import (
	"fmt"
	"path"
	"slices"

	"github.com/open-policy-agent/opa/v1/ast"
	"github.com/open-policy-agent/opa/v1/topdown"
	"github.com/open-policy-agent/opa/v1/types"
)

// newBuiltins returns the functions that Sluice adds to OPA's: the guarded wrappers, and conftest's parse functions.
func newBuiltins(files []File) map[string]*topdown.Builtin {
	builtins := map[string]*topdown.Builtin{}
	for name, checkAccess := range accessChecks() {
		builtins[guardPrefix+name] = guarded(name, checkAccess)
	}
	add := func(name string, args []types.Type, call func(topdown.BuiltinContext, []*ast.Term) (*ast.Term, error)) {
		builtins[name] = &topdown.Builtin{
			Decl: &ast.Builtin{Name: name, Decl: types.NewFunction(args, types.A)},
			Func: func(bctx topdown.BuiltinContext, operands []*ast.Term, yield func(*ast.Term) error) error {
				value, err := call(bctx, operands)
				if err != nil {
					return err
				}
				return yield(value)
			},
		}
	}
	add("parse_config", types.Args(types.S, types.S), func(bctx topdown.BuiltinContext, operands []*ast.Term) (*ast.Term, error) {
		return parseConfig(bctx, stringOf(operands[0]), []byte(stringOf(operands[1])))
	})
	add("parse_config_file", types.Args(types.S), func(bctx topdown.BuiltinContext, operands []*ast.Term) (*ast.Term, error) {
		return parseConfigFile(bctx, files, relativeToCaller(bctx, operands[0]))
	})
	add("parse_combined_config_files", types.Args(types.NewArray(nil, types.S)), func(bctx topdown.BuiltinContext, operands []*ast.Term) (*ast.Term, error) {
		return parseCombined(bctx, files, members(operands[0]))
	})
	return builtins
}

func relativeToCaller(bctx topdown.BuiltinContext, name *ast.Term) string {
	return path.Join(path.Dir(bctx.Location.File), stringOf(name))
}

// parseConfig is undefined for malformed content, as in conftest. An unsupported format stops the evaluation.
func parseConfig(bctx topdown.BuiltinContext, format string, content []byte) (*ast.Term, error) {
	if format != "yaml" && format != "json" {
		return nil, halt(bctx, topdown.BuiltinErr, fmt.Sprintf("parse_config reads yaml and json, not %q", format))
	}
	documents, err := decode(format, content)
	switch {
	case err != nil:
		return nil, err
	case len(documents) == 0:
		return ast.NullTerm(), nil
	case len(documents) == 1:
		return documents[0], nil
	}
	return ast.ArrayTerm(documents...), nil
}

func parseConfigFile(bctx topdown.BuiltinContext, files []File, name string) (*ast.Term, error) {
	index := slices.IndexFunc(files, func(file File) bool { return file.Path == name })
	if index < 0 {
		return nil, halt(bctx, topdown.BuiltinErr, fmt.Sprintf("%q is not a YAML or JSON file in the policy's paths or data", name))
	}
	return parseConfig(bctx, formatOf(name), files[index].Data)
}

func parseCombined(bctx topdown.BuiltinContext, files []File, names []*ast.Term) (*ast.Term, error) {
	paths := make([]string, len(names))
	for i, name := range names {
		paths[i] = relativeToCaller(bctx, name)
	}
	slices.Sort(paths)
	var combined []*ast.Term
	for _, name := range paths {
		content, err := parseConfigFile(bctx, files, name)
		if err != nil {
			return nil, err
		}
		documents, several := elements(content)
		if !several {
			documents = []*ast.Term{content}
		}
		for _, document := range documents {
			combined = append(combined, ast.NewTerm(toObject(fields{"path": name, "contents": document.Value})))
		}
	}
	return ast.ArrayTerm(combined...), nil
}
