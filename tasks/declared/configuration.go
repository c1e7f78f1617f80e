package declared

import (
	"context"
	"path"
	"slices"

	"github.com/zclconf/go-cty/cty"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/sluice-run/sluice/hcl"
	"github.com/sluice-run/sluice/internal/apps/fleet"
	"github.com/sluice-run/sluice/internal/apps/modules"
	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/source"
	"github.com/sluice-run/sluice/internal/workspace"
)

// configuration is the top-level blocks. All but declarations may be nil.
type configuration struct {
	declarations      []*declaration
	defaults          *hcl.Settings
	parent, bootstrap *placement
}

// declaration is an application block or a module block.
type declaration struct {
	*placement
	// address is zero for an application block.
	address modules.Address
	module  *modules.Module
	// pins has the revision that a module was fetched at, and broken says why there is no module after all.
	pins   []*source.Tree
	broken []finding.Finding
}

func unknownCluster() map[string]cty.Value {
	return map[string]cty.Value{"cluster": cty.UnknownVal(fleet.ClusterType())}
}

// decodeConfiguration tries each block against an unknown cluster, so that most mistakes are found before the run.
func decodeConfiguration(s *hcl.Settings, w *workspace.Workspace) *configuration {
	trial := s.Trial(unknownCluster())
	c := &configuration{defaults: single(s, "application_defaults")}
	if c.defaults != nil {
		defaults := trial.Open(c.defaults)
		chain{defaults}.deliver(&application.Application{}, delivery{destination: localServer})
		defaults.Finish()
	}
	wanted := func(kind string) []*hcl.Settings {
		return slices.DeleteFunc(s.Top(kind), func(block *hcl.Settings) bool {
			file, _ := block.Position("")
			return w.Declared.Only != nil && !slices.Contains(w.Declared.Only, file)
		})
	}
	for _, block := range wanted("application") {
		c.declarations = append(c.declarations, &declaration{placement: decodePlacement(block, block.Label())})
	}
	for _, block := range wanted("module") {
		c.declarations = append(c.declarations, decodeModule(block, w.Tree, trial))
	}
	for _, d := range c.declarations {
		w.Declared.Any = true
		if d.address == (modules.Address{}) && d.broken == nil || d.module != nil {
			c.try(d, trial, &w.Declared)
		} else if d.block.Has(wholeLayers) {
			w.Declared.Unlisted = true
		}
	}
	if c.decodeFamily(s, trial); w.Declared.Only != nil {
		c.parent, c.bootstrap = nil, nil
	}
	return c
}

func single(s *hcl.Settings, kind string) *hcl.Settings {
	blocks := s.Top(kind)
	if len(blocks) == 0 {
		return nil
	}
	for _, block := range blocks[1:] {
		file, line := blocks[0].Position("")
		block.Invalid("", "There is already such a block, at %s:%d.", file, line)
	}
	return blocks[0]
}

func decodeModule(block *hcl.Settings, tree *source.Tree, trial *hcl.Late) *declaration {
	d := &declaration{placement: decodePlacement(block, block.Label())}
	var err error
	if d.address, err = modules.Parse(hcl.Get(block, "source", block.Label())); err != nil {
		block.Invalid("source", "%v", err)
		d.broken = []finding.Finding{finding.From(err, modules.RuleMissing)}
	} else if d.address.URL == "" {
		d.load(tree)
		trial.Add(d.broken...)
	}
	return d
}

func (d *declaration) load(tree *source.Tree) {
	d.module, d.broken = modules.Load(d.address, tree)
	for i, f := range d.broken {
		if f.File == "" {
			d.broken[i] = f.At(d.block.Position("source"))
		}
	}
}

// try reads all of a block, and notes in reads which charts may take whole layers.
func (c *configuration) try(d *declaration, trial *hcl.Late, reads *workspace.Declared) {
	m := &member{placement: d.placement, late: trial, app: &application.Application{}}
	m.enabled(trial.Open(d.block))
	m.open(d, c.defaults)
	for _, chart := range m.readContent() {
		switch isLocal := chart.source.RepoURL == ""; {
		case chart.certain && isLocal && chart.whole:
			reads.Charts = append(reads.Charts, chart.source.Path)
		case chart.whole && (chart.wholeIsSet || !chart.isRemote):
			reads.Unlisted = true
		}
	}
	for _, block := range m.blocks {
		block.Finish()
	}
}

// fetch returns d with its module loaded, if that is in a git repository.
func (x *expansion) fetch(ctx context.Context, src *source.Source, d *declaration) *declaration {
	if d.address.URL == "" {
		return d
	}
	fetched := &declaration{placement: d.placement, address: d.address}
	tree, err := x.workspace.Repositories.Tree(ctx, src, d.address.URL, d.address.Revision)
	if err != nil {
		fetched.broken = []finding.Finding{finding.From(err, modules.RuleMissing).At(d.block.Position("source"))}
		return fetched
	}
	fetched.pins = []*source.Tree{tree}
	if fetched.load(tree); fetched.module != nil {
		trial := hcl.NewLate(unknownCluster())
		x.try(fetched, trial, &workspace.Declared{})
		fetched.broken = trial.Findings()
	}
	return fetched
}

// placement is the settings of a block that can't read cluster: whatever else fails, it is known what to hold.
type placement struct {
	block *hcl.Settings
	name  string
	// clusters are globs.
	clusters []string
}

func decodePlacement(block *hcl.Settings, name string) *placement {
	p := &placement{block: block, name: hcl.Get(block, "name", name), clusters: hcl.Get(block, "clusters", []string{"*"})}
	if len(validation.IsDNS1123Subdomain(p.name)) > 0 {
		block.Invalid("name", "%q is not a name of lower-case letters, digits, dashes and dots.", p.name)
	}
	for _, glob := range p.clusters {
		if _, err := path.Match(glob, ""); err != nil {
			block.Invalid("clusters", "%q is not a valid glob.", glob)
		}
	}
	return p
}

func (p *placement) targets(cluster string) bool {
	return len(p.clusters) > 0 && application.Filter{Clusters: p.clusters}.HasCluster(cluster)
}
