package scaffold

import (
	"bytes"
	"fmt"
	"maps"
	"slices"

	"github.com/hashicorp/hcl/v2/hclwrite"
	"github.com/zclconf/go-cty/cty"

	"github.com/sluice-run/sluice/internal/base/words"
	"github.com/sluice-run/sluice/internal/model/source"
	"github.com/sluice-run/sluice/internal/ownership"
)

// TopLevelFile is a manifest that no parent renders. IsPublished is true if the rendered branch already syncs it.
type TopLevelFile struct {
	ownership.TopLevel
	IsPublished bool
}

// NameFiles adds the variable argocd_paths to a configuration if there are several roots, or files that are left out. It names
// the roots and what is already published, and has the other files as comments. It returns no notes if nothing is needed.
func NameFiles(tree *source.Tree, config []byte, files []TopLevelFile) (text []byte, notes []string) {
	isNamed := map[string]bool{}
	for _, file := range files {
		if file.Standing != ownership.Plain && file.Standing != ownership.Named {
			isNamed[file.File] = isNamed[file.File] || file.Standing != ownership.Stray || file.IsPublished
		}
	}
	var named, leftOut []string
	for _, file := range slices.Sorted(maps.Keys(isNamed)) {
		if isNamed[file] {
			named = append(named, file)
		} else {
			leftOut = append(leftOut, file)
		}
	}
	if len(named) < 2 && len(leftOut) == 0 || isDeclared(tree, "argocd_paths") {
		return config, nil
	}
	var out bytes.Buffer
	out.WriteString("# A file that no parent renders is published only if it is a root, or is named here. \".\" searches the whole repository.\n")
	out.WriteString("variable \"argocd_paths\" {\n  default = [\n    \".\",\n")
	for _, file := range slices.Concat(named, leftOut) {
		comment := "# "
		if isNamed[file] {
			comment = ""
		}
		fmt.Fprintf(&out, "    %s%s,\n", comment, hclwrite.TokensForValue(cty.StringVal(file)).Bytes())
	}
	out.WriteString("  ]\n}\n\n")
	if len(named) > 0 {
		notes = append(notes, fmt.Sprintf("argocd_paths names %s. Remove any file that Argo CD should not sync.", words.ShortList(named, 3)))
	}
	if len(leftOut) > 0 {
		notes = append(notes, fmt.Sprintf("No parent renders %s. Uncomment in argocd_paths each file that Argo CD should sync.", words.ShortList(leftOut, 3)))
	}
	return append(out.Bytes(), config...), notes
}
