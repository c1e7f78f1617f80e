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
