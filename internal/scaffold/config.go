// Package scaffold generates configuration for users to commit and edit: the output of `sluice init` and `sluice waive`.
package scaffold

import (
	"bytes"
	"fmt"
	"path"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclwrite"
	"github.com/zclconf/go-cty/cty"
	"helm.sh/helm/v3/pkg/chart"

	"github.com/sluice-run/sluice/internal/apps/argoapp"
	"github.com/sluice-run/sluice/internal/model/source"
	"github.com/sluice-run/sluice/internal/model/yamlfile"
	"github.com/sluice-run/sluice/pipelines"
)

// Config returns the built-in pipelines adapted to a repository, and notes to show to the user.
func Config(tree *source.Tree, v Variables) (text []byte, notes []string, err error) {
	variables, notes, err := v.text(tree)
	if err != nil {
		return nil, nil, err
	}
	_, stock := pipelines.Stock()
	file, _ := hclwrite.ParseConfig(stock.Text, stock.Name, hcl.InitialPos) // Every run parses the same text.
	hydrate := file.Body().FirstMatchingBlock("pipeline", []string{"hydrate"}).Body()
	reader := tree.Reader()
	if reader.IsDir("fleet") && reader.IsDir("stack") {
		keepTask(hydrate, cascadeTask(), argocdTask())
	} else if note, adapted := adaptToArgoCD(file.Body(), hydrate, tree); adapted {
		notes = append(notes, note)
	} else if !hasBlock(reader, func(block *hclwrite.Block) bool { return block.Type() == "application" || block.Type() == "module" }) {
		notes = append(notes, "There is no fleet/ or no stack/, and no Argo CD Application. Add them, or set fleet_dir and stack_dir in the cascade task and remove its when attribute.")
	}
	if cascade := hydrate.FirstMatchingBlock("task", cascadeTask()); cascade != nil && usesPolicyLibrary(reader) {
		cascade.Body().SetAttributeValue("destination", cty.StringVal("https://kubernetes.default.svc"))
		cascade.Body().SetAttributeValue("namespace", cty.StringVal("open-cluster-management"))
		hydrate.FirstMatchingBlock("task", []string{"publish", "branch"}).Body().SetAttributeValue("argocd_namespace", cty.StringVal("openshift-gitops"))
		notes = append(notes, "The charts use policy-library, so every Application's destination is the hub.")
	}
	return hclwrite.Format(bytes.ReplaceAll(append(variables, file.Bytes()...), []byte("\n\n\n"), []byte("\n\n"))), notes, nil
}

// isDeclared reports whether a file in sluice.d declares a variable.
func isDeclared(tree *source.Tree, name string) bool {
	return hasBlock(tree.Reader(), isVariable(name))
}

func isVariable(name string) func(*hclwrite.Block) bool {
	return func(block *hclwrite.Block) bool {
		return block.Type() == "variable" && slices.Equal(block.Labels(), []string{name})
	}
}

func usesPolicyLibrary(reader *source.Reader) bool {
	elements, _ := reader.ReadDir("stack")
	return slices.ContainsFunc(elements, func(element string) bool {
		content, err := reader.ReadFile(path.Join("stack", element, "Chart.yaml"))
		var metadata chart.Metadata
		return err == nil && yamlfile.Decode(content.Path, content.Data, &metadata) == nil &&
			slices.ContainsFunc(metadata.Dependencies, func(d *chart.Dependency) bool { return d != nil && d.Name == "policy-library" })
	})
}

// hasBlock reports whether a file in sluice.d has a matching block.
func hasBlock(reader *source.Reader, matches func(*hclwrite.Block) bool) bool {
	names, _ := reader.ReadDir("sluice.d")
	return slices.ContainsFunc(names, func(name string) bool {
		content, _ := reader.ReadFile(path.Join("sluice.d", name))
		return path.Ext(name) == ".hcl" && fileHasBlock(content.Data, matches)
	})
}

func fileHasBlock(text []byte, matches func(*hclwrite.Block) bool) bool {
	file, _ := hclwrite.ParseConfig(text, "", hcl.InitialPos)
	return file != nil && slices.ContainsFunc(file.Body().Blocks(), matches)
}

// The labels of the two built-in tasks that find Applications. The repository's layout decides which one is kept.
func cascadeTask() []string { return []string{"cascade", "fleet"} }
func argocdTask() []string  { return []string{"argocd", "argocd"} }

// keepTask removes the dropped task, and makes the kept task run unconditionally.
func keepTask(pipeline *hclwrite.Body, kept, dropped []string) {
	pipeline.FirstMatchingBlock("task", kept).Body().RemoveAttribute("when")
	pipeline.RemoveBlock(pipeline.FirstMatchingBlock("task", dropped))
	render := pipeline.FirstMatchingBlock("task", []string{"render", "manifests"}).Body()
	var inputs []hclwrite.Tokens
	for _, block := range pipeline.Blocks() {
		labels := block.Labels()
		if slices.Contains([]string{"cascade", "argocd", "declared"}, labels[0]) {
			inputs = append(inputs, hclwrite.TokensForTraversal(hcl.Traversal{hcl.TraverseRoot{Name: "task"}, hcl.TraverseAttr{Name: labels[1]}}))
		}
	}
	render.SetAttributeRaw("applications", hclwrite.TokensForTuple(inputs))
}

// adaptToArgoCD adapts the pipeline to the repository's Argo CD manifests, if it has any.
func adaptToArgoCD(file, pipeline *hclwrite.Body, tree *source.Tree) (note string, adapted bool) {
	files, err := argoapp.Search(tree, nil, nil)
	if err != nil || len(files.Candidates) == 0 {
		return "", false
	}
	keepTask(pipeline, argocdTask(), cascadeTask())
	pipeline.FirstMatchingBlock("task", []string{"declared", "blocks"}).Body().RemoveAttribute("fleet")
	if folders := files.TopLevelSources(); len(files.Manifests) == 0 && len(folders) == 1 {
		file.AppendNewline()
		root := file.AppendNewBlock("root", []string{argoapp.RootName(folders[0])}).Body()
		root.SetAttributeValue("source", cty.ObjectVal(map[string]cty.Value{"path": cty.StringVal(folders[0])}))
		return fmt.Sprintf("No file defines the Application that renders %s, so a root block declares it. Edit the block to match that Application's name and settings in Argo CD.", folders[0]), true
	}
	if len(files.Manifests) == 0 {
		return fmt.Sprintf("%s may render Applications, but no file defines the Application that renders it. Declare that Application in a root block.", files.Candidates[0]), true
	}
	if namespace := files.Namespace(); namespace != argoapp.DefaultNamespace {
		for _, labels := range [][]string{argocdTask(), {"publish", "branch"}} {
			pipeline.FirstMatchingBlock("task", labels).Body().SetAttributeValue("argocd_namespace", cty.StringVal(namespace))
		}
	}
	return "The pipeline reads the repository's Argo CD manifests. Read the migration guide before you point Argo CD at the branch.", true
}
