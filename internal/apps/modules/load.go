package modules

import (
	"embed"
	"errors"
	"io/fs"
	"path"
	"strings"

	"github.com/sluice-run/sluice/hcl"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/source"
)

// RuleMissing is the rule for a module that can't be read.
const RuleMissing = "module-missing"

//go:embed catalog/*.hcl
var catalog embed.FS

// Catalog lists the built-in modules, in order.
func Catalog() (names []string) {
	entries, _ := catalog.ReadDir("catalog") // Reading an embedded folder can't fail.
	for _, entry := range entries {
		names = append(names, strings.TrimSuffix(entry.Name(), ".hcl"))
	}
	return names
}

// Module is a parsed module and its address.
type Module struct {
	*hcl.Module
	Address
	// Dir is the folder that paths in the module are relative to.
	Dir string
}

// Load reads a module from tree, which must hold the module's repository. If there are errors, the Module is nil.
func Load(a Address, tree *source.Tree) (*Module, []finding.Finding) {
	files, dir, err := a.read(tree)
	if errors.Is(err, fs.ErrNotExist) || err == nil && len(files) == 0 {
		err = finding.Errorf(RuleMissing, "there is no module at %s", a).Fix("Set source to an .hcl file, or to a folder of .hcl files.")
	}
	if err != nil {
		return nil, []finding.Finding{finding.From(err, RuleMissing)}
	}
	parsed, mistakes := hcl.ParseModule(files, tree, dir)
	if parsed == nil {
		return nil, mistakes
	}
	return &Module{parsed, a, dir}, nil
}

func (a Address) read(tree *source.Tree) (files []hcl.File, dir string, err error) {
	if a.Catalog != "" {
		text, err := catalog.ReadFile("catalog/" + a.Catalog + ".hcl")
		return []hcl.File{{Name: "<catalog>/" + a.Catalog + ".hcl", Text: text}}, ".", err
	}
	reader := tree.Reader()
	dir, names := path.Dir(a.Path), []string{path.Base(a.Path)}
	if reader.IsDir(a.Path) {
		dir = a.Path
		names, err = reader.ReadDir(dir)
	}
	for i := 0; err == nil && i < len(names); i++ {
		if path.Ext(names[i]) == ".hcl" {
			var content source.Content
			content, err = reader.ReadFile(path.Join(dir, names[i]))
			files = append(files, hcl.File{Name: a.displayName(content.Path), Text: content.Data})
		}
	}
	return files, dir, err
}

// LoadCatalog reads all the built-in modules.
func LoadCatalog() (all []*Module, err error) {
	for _, name := range Catalog() {
		m, mistakes := Load(Address{Catalog: name}, source.NewTree(nil, nil))
		if m == nil {
			return nil, mistakes[0]
		}
		all = append(all, m)
	}
	return all, nil
}
