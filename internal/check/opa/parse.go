package opa

import (
	"bytes"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/open-policy-agent/opa/v1/ast"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/sluice-run/sluice/internal/model/finding"
)

// IsPolicyFile is true if a file with this name can be part of a policy.
func IsPolicyFile(name string) bool {
	return isRego(name) || isData(name)
}

func isRego(name string) bool { return path.Ext(name) == ".rego" }

func isTest(name string) bool { return strings.HasSuffix(name, "_test.rego") }

// within reports whether name is root or is under it.
func within(root, name string) bool {
	return root == "." || name == root || strings.HasPrefix(name, root+"/")
}

// normalizeText returns a file's content without a byte order mark and with LF line endings.
func normalizeText(data []byte) ([]byte, error) {
	decoded, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	return bytes.ReplaceAll(decoded, []byte("\r\n"), []byte("\n")), err
}

// parsed is the Rego of a Source.
type parsed struct {
	user, packs []*ast.Module
	// unparsed lists the packages of the files that did not parse.
	unparsed []ast.Ref
	problems []finding.Finding
}

func parseSource(source Source, options Options) parsed {
	var p parsed
	for _, file := range source.Packs {
		p.packs = p.add(p.packs, file, "v1")
	}
	used := make([]bool, len(options.Paths))
	for _, file := range source.Files {
		wanted := false
		for i, root := range options.Paths {
			if isRego(file.Path) && within(root, file.Path) {
				used[i], wanted = true, true
			}
		}
		if wanted {
			p.user = p.add(p.user, file, options.RegoVersion)
		}
	}
	for i, root := range options.Paths {
		if !used[i] {
			p.problems = append(p.problems, finding.Finding{
				Rule: RuleNoRules, File: root,
				Message: fmt.Sprintf("there is no .rego file at or below %q", root),
				Remedy:  "Correct the path, or remove it from the policy task's paths.",
			})
		}
	}
	return p
}

func (p *parsed) add(modules []*ast.Module, file File, version string) []*ast.Module {
	content, err := normalizeText(file.Data)
	var module *ast.Module
	if err == nil {
		module, err = parseModule(file.Path, string(content), version)
	}
	if err != nil {
		// The parser repeats one syntax error for each enclosing construct.
		sameLine := func(a, b finding.Finding) bool { return a.Line == b.Line }
		p.problems = append(p.problems, slices.CompactFunc(compileProblems(file.Path, err), sameLine)...)
		p.unparsed = append(p.unparsed, declaredPackage(string(content)))
		return modules
	}
	return append(modules, module)
}

// completeModules omits packages with a file that didn't parse, because they would only cause follow-on errors.
func (p *parsed) completeModules() map[string]*ast.Module {
	modules := map[string]*ast.Module{}
	for _, module := range slices.Concat(p.packs, p.user) {
		if !slices.ContainsFunc(p.unparsed, func(ref ast.Ref) bool { return ref.Equal(module.Package.Path) }) {
			modules[module.Package.Location.File] = module
		}
	}
	return modules
}

func declaredPackage(content string) ast.Ref {
	for line := range strings.Lines(content) {
		if strings.HasPrefix(line, "package ") {
			if pkg, err := ast.ParsePackage(line); err == nil {
				return pkg.Path
			}
		}
	}
	return nil
}

func parseModule(name, content, version string) (*ast.Module, error) {
	parse := func(version ast.RegoVersion) (*ast.Module, error) {
		return ast.ParseModuleWithOpts(name, content, ast.ParserOptions{RegoVersion: version, ProcessAnnotation: true})
	}
	switch version {
	case "v0":
		return parse(ast.RegoV0)
	case "v1":
		return parse(ast.RegoV1)
	}
	// A file can have v1's syntax and still call a function that only v0 has.
	v1, v1Err := parse(ast.RegoV1)
	if v1Err == nil && len(ast.CheckRegoV1(v1)) == 0 {
		return v1, nil
	}
	v0, v0Err := parse(ast.RegoV0)
	switch {
	case v0Err == nil:
		return v0, nil
	case v1Err == nil:
		return v1, nil
	case firstLine(v0Err) > firstLine(v1Err):
		// The version whose parser got further is probably the one that the author meant.
		return nil, v0Err
	}
	return nil, v1Err
}

func firstLine(err error) int {
	return sorted(compileProblems("", err))[0].Line
}
