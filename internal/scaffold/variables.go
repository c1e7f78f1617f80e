package scaffold

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2/hclwrite"
	"github.com/zclconf/go-cty/cty"

	"github.com/sluice-run/sluice/hcl"
	"github.com/sluice-run/sluice/internal/base/redact"
	"github.com/sluice-run/sluice/internal/base/words"
	"github.com/sluice-run/sluice/internal/check/kube/pulled"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/source"
	"github.com/sluice-run/sluice/pipelines"
)

// Variables says where `sluice init` gets the values of the variables that it writes.
type Variables struct {
	// Given has the --var flags, and Getenv looks up the environment. They override the rest.
	Given  map[string]string
	Getenv func(name string) (string, bool)
	// Previous is the configuration that is being replaced, whose versions stay.
	Previous []hcl.File
	// URL and SourceBranch were found in the checkout. URL may be empty.
	URL, SourceBranch string
}

// text returns the variable blocks, without those that sluice.d declares. The versions are always written, so that a newer Sluice with
// other defaults renders the same.
func (v Variables) text(tree *source.Tree) (text []byte, notes []string, err error) {
	names := []string{"repo_url", "source_branch", "argocd_version", "kube_version", "api_versions", "absent_api_versions"}
	for _, name := range slices.Sorted(maps.Keys(v.Given)) {
		if !slices.Contains(names, name) {
			return nil, nil, fmt.Errorf("init doesn't write the variable %q; it writes %s", name, strings.Join(names, ", "))
		}
		if isDeclared(tree, name) {
			return nil, nil, fmt.Errorf("a file in sluice.d declares %s; set its value there", name)
		}
	}
	stock, _ := pipelines.Stock()
	input := hcl.Input{Stock: []hcl.File{stock}, Vars: v.Given, Getenv: v.Getenv, Tree: tree, Discover: map[string]func() string{
		"repo_url": func() string { return v.URL }, "source_branch": func() string { return v.SourceBranch },
	}}
	config := hcl.Load(input)
	if mistakes := config.Findings(); finding.HasError(mistakes) {
		return nil, nil, mistakes[0].At("", 0)
	}
	input.Files = v.Previous
	previous, file := hcl.Load(input), hclwrite.NewEmptyFile()
	pulledVersion := pulled.In(tree).OldestRelease()
	var guessed []string
	for _, name := range names {
		value := cty.StringVal(redact.URLs(config.Var(name)))
		_, isGiven := config.Overrides().Values[name]
		switch isList := strings.HasSuffix(name, "api_versions"); {
		case isDeclared(tree, name), isList && len(previous.VarList(name)) == 0 && !isGiven:
			continue
		case isList && isGiven:
			value = listOf(config.VarList(name))
		case isList:
			value = listOf(previous.VarList(name))
		case name == "repo_url" && value.AsString() == "":
			notes = append(notes, "There is no origin, so repo_url is not set. Add the remote, or set the variable, before you push.")
			continue
		case isGiven || !strings.HasSuffix(name, "_version"):
		case declares(v.Previous, name) && previous.Var(name) != "":
			value = cty.StringVal(previous.Var(name))
		case name == "kube_version" && pulledVersion != "":
			value = cty.StringVal(pulledVersion)
		default:
			guessed = append(guessed, name+" to "+value.AsString())
		}
		file.Body().AppendNewBlock("variable", []string{name}).Body().SetAttributeValue("default", value)
		file.Body().AppendNewline()
	}
	if guessed != nil {
		notes = append(notes, fmt.Sprintf("It pins %s. Correct that if you run other versions.", strings.Join(guessed, " and ")))
	}
	return file.Bytes(), notes, nil
}

func listOf(texts []string) cty.Value {
	var items []cty.Value
	for _, text := range texts {
		items = append(items, cty.StringVal(text))
	}
	return cty.TupleVal(items)
}

func declares(files []hcl.File, name string) bool {
	return slices.ContainsFunc(files, func(file hcl.File) bool { return fileHasBlock(file.Text, isVariable(name)) })
}

// Versions returns variable blocks that pin today's default versions of Argo CD and Kubernetes.
func Versions() []byte {
	stock, _ := pipelines.Stock()
	config := hcl.Load(hcl.Input{Stock: []hcl.File{stock}})
	return fmt.Appendf(nil, "variable \"argocd_version\" {\n  default = %q\n}\n\nvariable \"kube_version\" {\n  default = %q\n}\n", config.Var("argocd_version"), config.Var("kube_version"))
}

// ListAPIs adds the variables in which to answer for the APIs that charts ask about, with each API as a comment. Only the user knows the answers.
func ListAPIs(tree *source.Tree, config []byte, apis []string) (text []byte, notes []string) {
	if len(apis) == 0 {
		return config, nil
	}
	var out bytes.Buffer
	for _, v := range [][2]string{{"api_versions", "serve"}, {"absent_api_versions", "lack"}} {
		if isDeclared(tree, v[0]) || fileHasBlock(config, isVariable(v[0])) {
			continue
		}
		fmt.Fprintf(&out, "# Charts ask about these APIs. Uncomment those that your clusters %s.\nvariable %q {\n  default = [\n", v[1], v[0])
		for _, api := range apis {
			fmt.Fprintf(&out, "    # %q,\n", api)
		}
		out.WriteString("  ]\n}\n\n")
	}
	return append(out.Bytes(), config...), []string{fmt.Sprintf("Charts ask whether the cluster serves %s. Answer in api_versions or absent_api_versions.", words.ShortList(apis, 3))}
}
