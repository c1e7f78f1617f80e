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
	"github.com/sluice-run/sluice/internal/apps/inventory"
	"github.com/sluice-run/sluice/internal/apps/modules"
	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/source"
)

// Blocks are the top-level blocks that declared tasks read. A block that the configuration lacks is nil.
type Blocks struct {
	// Use says how the declared Applications use a fleet's layers.
	Use fleet.DeclaredUse
	// fromSomeFiles is true if only the blocks of some files were read.
	fromSomeFiles bool

	declarations      []*declaration
	defaults          *hcl.Settings
	parent, bootstrap *appBlock
}

// declaration is an application block or a module block.
type declaration struct {
	*appBlock
	// address is zero for an application block.
	address modules.Address
	module  *modules.Module
	// pins has the revision that a remote module was fetched at. loadErrors say why the module couldn't be loaded.
	pins       []*source.Tree
	loadErrors []finding.Finding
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

// decodeBlocks evaluates each block with an unknown cluster, so that most errors are found before the run.
func decodeBlocks(s *hcl.Settings, tree *source.Tree, onlyFiles []string) *Blocks {
	trial := s.TrialEvaluator(unknownCluster())
	b := &Blocks{fromSomeFiles: onlyFiles != nil, defaults: atMostOne(s, "application_defaults")}
	if b.defaults != nil {
		defaults := trial.Open(b.defaults)
		blockChain{defaults}.decodeSync(&application.Application{}, syncDefaults{destination: inventory.LocalServer})
		defaults.Finish()
	}
	wanted := func(kind string) []*hcl.Settings {
		return slices.DeleteFunc(s.TopLevelBlocks(kind), func(block *hcl.Settings) bool {
			file, _ := block.Position("")
			return onlyFiles != nil && !slices.Contains(onlyFiles, file)
		})
	}
	for _, block := range wanted("application") {
		b.declarations = append(b.declarations, &declaration{appBlock: decodeAppBlock(block, block.Label())})
	}
	for _, block := range wanted("module") {
		b.declarations = append(b.declarations, decodeModule(block, tree, trial))
	}
	for _, d := range b.declarations {
		b.Use.Any = true
		if d.address == (modules.Address{}) && d.loadErrors == nil || d.module != nil {
			b.validate(d, trial, &b.Use)
		} else if d.block.Has(wholeLayersSetting) {
			b.Use.Unlisted = true
		}
	}
	if b.decodeParentBlocks(s, trial); onlyFiles != nil {
		b.parent, b.bootstrap = nil, nil
	}
	return b
}

func atMostOne(s *hcl.Settings, kind string) *hcl.Settings {
	blocks := s.TopLevelBlocks(kind)
	if len(blocks) == 0 {
		return nil
	}
	for _, block := range blocks[1:] {
		file, line := blocks[0].Position("")
		block.Invalid("", "Only one block of this type is allowed, and there is already one at %s:%d.", file, line)
	}
	return blocks[0]
}

func decodeModule(block *hcl.Settings, tree *source.Tree, trial *hcl.Evaluator) *declaration {
	d := &declaration{appBlock: decodeAppBlock(block, block.Label())}
	var err error
	if d.address, err = modules.Parse(hcl.Get(block, "source", block.Label())); err != nil {
		block.Invalid("source", "%v", err)
		d.loadErrors = []finding.Finding{finding.From(err, modules.RuleMissing)}
	} else if d.address.URL == "" {
		d.load(tree)
		trial.Add(d.loadErrors...)
	}
	return d
}

func (d *declaration) load(tree *source.Tree) {
	d.module, d.loadErrors = modules.Load(d.address, tree)
	for i, f := range d.loadErrors {
		if f.File == "" {
			d.loadErrors[i] = f.At(d.block.Position("source"))
		}
	}
}

// validate evaluates a whole block with an unknown cluster, and records in use which charts may read whole layers.
func (b *Blocks) validate(d *declaration, trial *hcl.Evaluator, use *fleet.DeclaredUse) {
	a := d.trialApp(trial)
	a.decodeApplication(d, b.defaults)
	for _, chart := range a.decodeContent() {
		switch isLocal := chart.source.RepoURL == ""; {
		case chart.isKnown && isLocal && chart.wholeLayers:
			use.Charts = append(use.Charts, chart.source.Path)
		case chart.wholeLayers && (chart.wholeLayersSet || !chart.isRemote):
			use.Unlisted = true
		}
	}
	for _, block := range a.blocks {
		block.Finish()
	}
}

// fetchModule returns d with its module loaded, if the module is in a git repository.
func (l *lister) fetchModule(ctx context.Context, src *source.Source, d *declaration) *declaration {
	if d.address.URL == "" {
		return d
	}
	fetched := &declaration{appBlock: d.appBlock, address: d.address}
	tree, err := l.deps.Repositories.Tree(ctx, src, d.address.URL, d.address.Revision)
	if err != nil {
		fetched.loadErrors = []finding.Finding{finding.From(err, modules.RuleMissing).At(d.block.Position("source"))}
		return fetched
	}
	fetched.pins = []*source.Tree{tree}
	if fetched.load(tree); fetched.module != nil {
		trial := hcl.NewEvaluator(unknownCluster())
		l.validate(fetched, trial, &fleet.DeclaredUse{})
		fetched.loadErrors = trial.Findings()
	}
	return fetched
}

// appBlock is a block that declares an Application. Its name and clusters can't refer to `cluster`,
// so it is always known which Applications to hold when another setting fails.
type appBlock struct {
	block    *hcl.Settings
	name     string
	clusters application.Globs
}

func decodeAppBlock(block *hcl.Settings, name string) *appBlock {
	b := &appBlock{block: block, name: hcl.Get(block, "name", name), clusters: hcl.Get(block, "clusters", []string{"*"})}
	if len(validation.IsDNS1123Subdomain(b.name)) > 0 {
		block.Invalid("name", "%q is not a name of lower-case letters, digits, dashes and dots.", b.name)
	}
	for _, glob := range b.clusters {
		if _, err := path.Match(glob, ""); err != nil {
			block.Invalid("clusters", "%q is not a valid glob.", glob)
		}
	}
	return b
}

// trialApp returns the block's Application on an unknown cluster, for validation before the run.
func (b *appBlock) trialApp(trial *hcl.Evaluator) *clusterApp {
	a := &clusterApp{appBlock: b, eval: trial, app: &application.Application{}}
	a.enabled(trial.Open(b.block))
	return a
}
