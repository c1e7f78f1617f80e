package declared

import (
	"context"
	"maps"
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
)

// Blocks are the top-level blocks that declared tasks read. Those that the configuration lacks are nil.
type Blocks struct {
	// Use says how the declared Applications use a fleet's layers.
	Use fleet.DeclaredUse
	// fromChosenFiles is true if only the blocks of some files were read.
	fromChosenFiles bool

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

// DecodeBlocks reads the blocks if any pipeline has a declared task. Local modules are read from tree.
// onlyFiles, unless nil, names the files whose application and module blocks are wanted.
func DecodeBlocks(config *hcl.Config, tree *source.Tree, onlyFiles []string) *Blocks {
	for _, name := range slices.Sorted(maps.Keys(config.Pipelines)) {
		for _, block := range config.Pipelines[name] {
			if block.Kind == kindName {
				return decodeBlocks(block.Settings, tree, onlyFiles)
			}
		}
	}
	return &Blocks{}
}

// decodeBlocks tries each block against an unknown cluster, so that most mistakes are found before the run.
func decodeBlocks(s *hcl.Settings, tree *source.Tree, onlyFiles []string) *Blocks {
	trial := s.Trial(unknownCluster())
	c := &Blocks{fromChosenFiles: onlyFiles != nil, defaults: single(s, "application_defaults")}
	if c.defaults != nil {
		defaults := trial.Open(c.defaults)
		chain{defaults}.deliver(&application.Application{}, delivery{destination: localServer})
		defaults.Finish()
	}
	wanted := func(kind string) []*hcl.Settings {
		return slices.DeleteFunc(s.Top(kind), func(block *hcl.Settings) bool {
			file, _ := block.Position("")
			return onlyFiles != nil && !slices.Contains(onlyFiles, file)
		})
	}
	for _, block := range wanted("application") {
		c.declarations = append(c.declarations, &declaration{placement: decodePlacement(block, block.Label())})
	}
	for _, block := range wanted("module") {
		c.declarations = append(c.declarations, decodeModule(block, tree, trial))
	}
	for _, d := range c.declarations {
		c.Use.Any = true
		if d.address == (modules.Address{}) && d.broken == nil || d.module != nil {
			c.try(d, trial, &c.Use)
		} else if d.block.Has(wholeLayers) {
			c.Use.Unlisted = true
		}
	}
	if c.decodeFamily(s, trial); onlyFiles != nil {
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
func (c *Blocks) try(d *declaration, trial *hcl.Late, reads *fleet.DeclaredUse) {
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
	tree, err := x.deps.Repositories.Tree(ctx, src, d.address.URL, d.address.Revision)
	if err != nil {
		fetched.broken = []finding.Finding{finding.From(err, modules.RuleMissing).At(d.block.Position("source"))}
		return fetched
	}
	fetched.pins = []*source.Tree{tree}
	if fetched.load(tree); fetched.module != nil {
		trial := hcl.NewLate(unknownCluster())
		x.try(fetched, trial, &fleet.DeclaredUse{})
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
