package tool

import (
	"cmp"
	"errors"
	"io/fs"
	"path"
	"slices"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/sluice-run/sluice/hcl"
	"github.com/sluice-run/sluice/internal/model/source"
)

// Plugin is a Tool that renders a source, as a config management plugin does for Argo CD.
type Plugin struct {
	*Tool
	// Label is what a source calls it.
	Label string
	Init  []string
	// Globs name what it is given beside the source's folder.
	Globs []string
	// PassRevision is whether it is told the commit, which then counts as an input.
	PassRevision, AllowEmpty bool

	discover string
}

// DecodeRenderer reads the settings that an exec task shares with a plugin block, if it renders.
func DecodeRenderer(s *hcl.Settings, t *Tool, passRevision bool) *Plugin {
	return &Plugin{
		Tool: t, Init: DecodeCommand(s, "init"), Globs: t.Inputs,
		PassRevision: hcl.Get(s, "pass_revision", passRevision), AllowEmpty: hcl.Get(s, "allow_empty", false),
	}
}

// DecodePlugins reads the configuration's plugin blocks, and orders them by name. Mistakes go to its Findings.
func DecodePlugins(blocks []*hcl.Settings) (plugins []*Plugin) {
	for _, s := range blocks {
		p := DecodeRenderer(s, Decode(s, "plugin."+s.Label()), true)
		if p.Label = s.Label(); p.Label == "" {
			s.Invalid("", "A plugin needs the name that Applications call it by.")
		}
		if i := slices.IndexFunc(plugins, func(other *Plugin) bool { return other.Label == p.Label }); i >= 0 {
			s.Invalid("", "The plugin %q is already declared at %s:%d.", p.Label, plugins[i].File, plugins[i].Line)
		}
		// Argo CD gives a plugin the whole repository.
		if p.Inputs == nil || len(p.Inputs) > 0 {
			p.Globs = p.InputsOr(".")
		}
		if glob := hcl.Get(s, "discover", ""); glob != "" {
			if p.discover = path.Clean(glob); path.IsAbs(glob) || !doublestar.ValidatePattern(glob) {
				s.Invalid("discover", "%q is not a glob that starts at the source's folder.", glob)
			}
		}
		s.Finish()
		plugins = append(plugins, p)
	}
	slices.SortFunc(plugins, func(a, b *Plugin) int { return cmp.Compare(a.Label, b.Label) })
	return plugins
}

// Takes reports whether p renders the source in dir. Without a glob to discover by, it takes only a source that names it.
func (p *Plugin) Takes(reader *source.Reader, dir string, isNamed bool) (found bool, err error) {
	if p.discover == "" {
		return isNamed, nil
	}
	base, pattern := doublestar.SplitPattern(p.discover)
	top := path.Join(dir, base)
	if !fs.ValidPath(top) {
		return false, nil
	}
	_, err = reader.Walk(top, func(name string, isDir bool) bool {
		if top != "." {
			name = name[len(top)+1:]
		}
		found = found || doublestar.MatchUnvalidated(pattern, name)
		return found || !isDir || reader.IsSubmodule(path.Join(top, name))
	})
	if found || errors.Is(err, fs.ErrNotExist) {
		return found, nil
	}
	return false, err
}
