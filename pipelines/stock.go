package pipelines

import (
	_ "embed"

	"github.com/sluice-run/sluice/hcl"
)

var (
	//go:embed stock/variables.hcl
	stockVariables string
	//go:embed stock/pipelines.hcl
	stockPipelines string
)

// Stock returns the stock variables and the stock pipelines.
func Stock() (variables, pipelines hcl.File) {
	return hcl.File{Name: "<stock variables>", Text: []byte(stockVariables)},
		hcl.File{Name: "<stock pipelines>", Text: []byte(stockPipelines)}
}
