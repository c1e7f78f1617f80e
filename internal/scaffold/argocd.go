package scaffold

import (
	"fmt"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclwrite"
	"github.com/zclconf/go-cty/cty"

	"github.com/sluice-run/sluice/internal/apps/argoapp"
	"github.com/sluice-run/sluice/internal/model/source"
)

// These are the labels of the stock tasks between which a repository's layout decides.
func cascadeTask() []string { return []string{"cascade", "fleet"} }
func argocdTask() []string  { return []string{"argocd", "argocd"} }

// choose keeps one task for good, and takes the other out.
func choose(pipeline *hclwrite.Body, kept, dropped []string) {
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

// fitArgoCD fits the pipeline to a repository's Argo CD manifests, if it has any.
func fitArgoCD(file, pipeline *hclwrite.Body, tree *source.Tree) (note string, fits bool) {
	files, err := argoapp.Search(tree, nil, nil)
	if err != nil || len(files.Mentions) == 0 {
		return "", false
	}
	choose(pipeline, argocdTask(), cascadeTask())
	pipeline.FirstMatchingBlock("task", []string{"declared", "blocks"}).Body().RemoveAttribute("fleet")
	if tops := files.Tops(); len(files.Manifests) == 0 && len(tops) == 1 {
		file.AppendNewline()
		root := file.AppendNewBlock("root", []string{argoapp.RootName(tops[0])}).Body()
		root.SetAttributeValue("source", cty.ObjectVal(map[string]cty.Value{"path": cty.StringVal(tops[0])}))
		return fmt.Sprintf("No file has the Application that renders %s, so a root block stands for it. Give that the name and settings that it has in Argo CD.", tops[0]), true
	}
	if len(files.Manifests) == 0 {
		return fmt.Sprintf("%s may give Applications, but no file has one that renders it. Declare that one in a root block.", files.Mentions[0]), true
	}
	if namespace := files.Namespace(); namespace != argoapp.DefaultNamespace {
		for _, labels := range [][]string{argocdTask(), {"publish", "branch"}} {
			pipeline.FirstMatchingBlock("task", labels).Body().SetAttributeValue("argocd_namespace", cty.StringVal(namespace))
		}
	}
	return "It reads the repository's Argo CD manifests. Before Argo CD is to sync the branch, read the migration guide.", true
}
