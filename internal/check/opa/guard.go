package opa

import (
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/open-policy-agent/opa/v1/ast"
	"github.com/open-policy-agent/opa/v1/topdown"

	"github.com/sluice-run/sluice/internal/model/finding"
)

const (
	// OPA can't replace one of its own functions, so calls are renamed to reach a guard.
	guardPrefix   = "sluice_guarded."
	refusedCode   = "sluice_refused"
	refusalRemedy = "Give the rule what it needs in a data file, or list the host in the policy task's network."
)

// gate says why a call may not go ahead, or "" if it may.
type gate func(hosts []string, operands []*ast.Term) string

// gates covers every function of OPA's that can reach outside the policy.
func gates() map[string]gate {
	return map[string]gate{
		ast.HTTPSend.Name:         httpGate,
		ast.NetLookupIPAddr.Name:  func(hosts []string, operands []*ast.Term) string { return hostGate(hosts, stringOf(operands[0])) },
		ast.JSONSchemaVerify.Name: func(hosts []string, operands []*ast.Term) string { return schemaGate(hosts, operands[0]) },
		ast.JSONMatchSchema.Name:  func(hosts []string, operands []*ast.Term) string { return schemaGate(hosts, operands[1]) },
		ast.OPARuntime.Name:       func([]string, []*ast.Term) string { return noEnvironment },
	}
}

const noEnvironment = "a policy can't read the process's environment"

// refusedCalls finds the calls that can never be allowed, reached or not.
func refusedCalls(module *ast.Module, network []string) []finding.Finding {
	var problems []finding.Finding
	ast.WalkTerms(module, func(term *ast.Term) bool {
		ref, ok := term.Value.(ast.Ref)
		if !ok {
			return false
		}
		switch name := ref.String(); {
		case name == ast.OPARuntime.Name:
			problems = append(problems, problemAt(term.Location, RuleRefused, name+": "+noEnvironment, "Give the rule what it needs in a data file."))
		case len(network) == 0 && (name == ast.HTTPSend.Name || name == ast.NetLookupIPAddr.Name):
			problems = append(problems, problemAt(term.Location, RuleRefused, name+": a policy has no network unless it is granted", refusalRemedy))
		}
		return false
	})
	return problems
}

// guard sends the module's calls to gated functions, and its mocks of them, through their guards.
func guard(module *ast.Module) {
	gated := gates()
	ast.WalkTerms(module, func(term *ast.Term) bool {
		if ref, ok := term.Value.(ast.Ref); ok && gated[ref.String()] != nil {
			term.Value = ast.MustParseRef(guardPrefix + ref.String())
		}
		return false
	})
}

func unguarded(message string) string {
	return strings.ReplaceAll(message, guardPrefix, "")
}

// guarded wraps one of OPA's functions. OPA takes a function's failure for
// "undefined", which would let a rule pass because the network was down.
func guarded(name string, gate gate) *topdown.Builtin {
	decl := *ast.BuiltinMap[name]
	decl.Name = guardPrefix + name
	call := topdown.GetBuiltin(name)
	usesNetwork := name == ast.HTTPSend.Name || name == ast.NetLookupIPAddr.Name
	return &topdown.Builtin{Decl: &decl, Func: func(bctx topdown.BuiltinContext, operands []*ast.Term, yield func(*ast.Term) error) error {
		if reason := gate(bctx.Capabilities.AllowNet, operands); reason != "" {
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

func hostGate(hosts []string, host string) string {
	if slices.Contains(hosts, host) {
		return ""
	}
	return fmt.Sprintf("the host %q is not granted", host)
}

func httpGate(hosts []string, operands []*ast.Term) string {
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
	return hostGate(hosts, address.Hostname())
}

// schemaGate refuses a schema that refers to a file or to a host that is not granted.
func schemaGate(hosts []string, schema *ast.Term) string {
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
			// OPA has the drafts' own schemas built in.
			case key == "$ref" && address.Host != "" && address.Host != "json-schema.org" && !declares(schema, address) && reason == "":
				reason = hostGate(hosts, address.Hostname())
			}
		}
		return false
	})
	return reason
}

// declares reports whether a schema itself holds the document at an address.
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
