package opa

import (
	"fmt"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/open-policy-agent/opa/v1/ast"
	"github.com/open-policy-agent/opa/v1/topdown"
	"github.com/open-policy-agent/opa/v1/types"

	"github.com/sluice-run/sluice/internal/model/finding"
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

const (
	// OPA's built-in functions can't be overridden, so calls are renamed to a wrapper with this prefix.
	guardPrefix   = "sluice_guarded."
	refusedCode   = "sluice_refused"
	refusalRemedy = "Put the data that the rule needs in a data file, or list the host in the policy task's network."
)

// accessCheck returns the reason why a call is not allowed, or "" if it is allowed.
type accessCheck func(hosts []string, operands []*ast.Term) string

// accessChecks has an entry for every OPA function that can access the network, files or the environment.
func accessChecks() map[string]accessCheck {
	return map[string]accessCheck{
		ast.HTTPSend.Name:         checkHTTPSend,
		ast.NetLookupIPAddr.Name:  func(hosts []string, operands []*ast.Term) string { return checkHost(hosts, stringOf(operands[0])) },
		ast.JSONSchemaVerify.Name: func(hosts []string, operands []*ast.Term) string { return checkSchemaRefs(hosts, operands[0]) },
		ast.JSONMatchSchema.Name:  func(hosts []string, operands []*ast.Term) string { return checkSchemaRefs(hosts, operands[1]) },
		ast.OPARuntime.Name:       func([]string, []*ast.Term) string { return noEnvironment },
	}
}

const noEnvironment = "a policy can't read the process's environment"

// refusedCalls finds the calls that can never be allowed, even if they would not run.
func refusedCalls(module *ast.Module, network []string) []finding.Finding {
	var problems []finding.Finding
	ast.WalkTerms(module, func(term *ast.Term) bool {
		ref, ok := term.Value.(ast.Ref)
		if !ok {
			return false
		}
		switch name := ref.String(); {
		case name == ast.OPARuntime.Name:
			problems = append(problems, problemAt(term.Location, RuleRefused, name+": "+noEnvironment, "Put the data that the rule needs in a data file."))
		case len(network) == 0 && (name == ast.HTTPSend.Name || name == ast.NetLookupIPAddr.Name):
			problems = append(problems, problemAt(term.Location, RuleRefused, name+": a policy has no network unless it is granted", refusalRemedy))
		}
		return false
	})
	return problems
}

// guard renames the module's calls and mocks of restricted functions, so that they go through the wrappers.
func guard(module *ast.Module) {
	restricted := accessChecks()
	ast.WalkTerms(module, func(term *ast.Term) bool {
		if ref, ok := term.Value.(ast.Ref); ok && restricted[ref.String()] != nil {
			term.Value = ast.MustParseRef(guardPrefix + ref.String())
		}
		return false
	})
}

func stripGuardPrefix(message string) string {
	return strings.ReplaceAll(message, guardPrefix, "")
}

// guarded wraps an OPA function with an access check, and turns network failures into errors. OPA treats a failed call as undefined, which
// would let a rule pass because the network was down.
func guarded(name string, checkAccess accessCheck) *topdown.Builtin {
	decl := *ast.BuiltinMap[name]
	decl.Name = guardPrefix + name
	call := topdown.GetBuiltin(name)
	usesNetwork := name == ast.HTTPSend.Name || name == ast.NetLookupIPAddr.Name
	return &topdown.Builtin{Decl: &decl, Func: func(bctx topdown.BuiltinContext, operands []*ast.Term, yield func(*ast.Term) error) error {
		if reason := checkAccess(bctx.Capabilities.AllowNet, operands); reason != "" {
			return halt(bctx, refusedCode, name+": "+reason)
		}
		answered := false
		err := call(bctx, operands, func(value *ast.Term) error {
			answered = true
			return yield(value)
		})
		if err != nil && !answered && (usesNetwork || strings.Contains(err.Error(), "remote reference")) {
			return halt(bctx, topdown.BuiltinErr, name+": "+strings.TrimPrefix(evaluationProblem(nil, err).Message, name+": "))
		}
		return err
	}}
}

func halt(bctx topdown.BuiltinContext, code, message string) error {
	return topdown.Halt{Err: &topdown.Error{Code: code, Message: message, Location: bctx.Location}}
}

func checkHost(hosts []string, host string) string {
	if slices.Contains(hosts, host) {
		return ""
	}
	return fmt.Sprintf("the host %q is not granted", host)
}

func checkHTTPSend(hosts []string, operands []*ast.Term) string {
	request, ok := operands[0].Value.(ast.Object)
	if !ok {
		return "the request is not an object"
	}
	for _, key := range request.Keys() {
		if name := stringOf(key); strings.HasSuffix(name, "_file") || strings.HasSuffix(name, "_env_variable") {
			return name + " would read this machine's files or environment"
		}
	}
	address, err := url.Parse(field(operands[0], "url"))
	if err != nil || (address.Scheme != "http" && address.Scheme != "https") {
		return "the url must start with http:// or https://"
	}
	return checkHost(hosts, address.Hostname())
}

// checkSchemaRefs rejects a schema that refers to a file, or to a host that is not allowed.
func checkSchemaRefs(hosts []string, schema *ast.Term) string {
	if encoded, ok := schema.Value.(ast.String); ok {
		decoded, err := parseJSON([]byte(encoded))
		if err != nil {
			return ""
		}
		schema = decoded
	}
	var reason string
	ast.WalkTerms(schema, func(term *ast.Term) bool {
		if _, ok := term.Value.(ast.Object); !ok {
			return false
		}
		for _, key := range []string{"$ref", "$id", "id", "$schema"} {
			address, err := url.Parse(field(term, key))
			switch {
			case err != nil:
			case address.Scheme == "file":
				reason = "a schema can't refer to this machine's files"
			// OPA has the JSON Schema meta-schemas built in.
			case key == "$ref" && address.Host != "" && address.Host != "json-schema.org" && !declares(schema, address) && reason == "":
				reason = checkHost(hosts, address.Hostname())
			}
		}
		return false
	})
	return reason
}

// declares is true if the schema itself contains the document with that address.
func declares(schema *ast.Term, address *url.URL) bool {
	document, _, _ := strings.Cut(address.String(), "#")
	found := false
	ast.WalkTerms(schema, func(term *ast.Term) bool {
		if _, ok := term.Value.(ast.Object); ok {
			found = found || strings.TrimSuffix(field(term, "$id"), "#") == document || strings.TrimSuffix(field(term, "id"), "#") == document
		}
		return found
	})
	return found
}

func stringOf(term *ast.Term) string {
	value, _ := term.Value.(ast.String)
	return string(value)
}
