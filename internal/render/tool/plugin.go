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
	// Label is the name that an Application's source uses in plugin.name.
	Label string
	// Globs select the files that the plugin receives in addition to the source's folder.
	Globs []string
	// PassRevision is true if the plugin receives the commit id. Every new commit is then a cache miss.
	PassRevision, AllowEmpty bool

	discover string
}

// DecodeRenderer reads the settings that plugin blocks share with exec tasks in the renderer role.
func DecodeRenderer(s *hcl.Settings, t *Tool, passRevision bool) *Plugin {
	t.Init, t.Role = DecodeCommand(s, "init"), "renderer"
	return &Plugin{
		Tool: t, Globs: t.Inputs,
		PassRevision: hcl.Get(s, "pass_revision", passRevision), AllowEmpty: hcl.Get(s, "allow_empty", false),
	}
}

// DecodePlugins reads the plugin blocks and sorts them by name. Errors are added to the configuration's findings.
func DecodePlugins(blocks []*hcl.Settings) (plugins []*Plugin) {
	for _, s := range blocks {
		p := DecodeRenderer(s, Decode(s, "plugin."+s.Label()), true)
		if p.Label, p.Role = s.Label(), "plugin"; p.Label == "" {
			s.Invalid("", "A plugin block needs a label: the name that Applications use in plugin.name.")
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
				s.Invalid("discover", "%q is not a valid glob relative to the source's folder.", glob)
			}
		}
		s.Finish()
		plugins = append(plugins, p)
	}
	slices.SortFunc(plugins, func(a, b *Plugin) int { return cmp.Compare(a.Label, b.Label) })
	return plugins
}

// Matches reports whether p renders the source in dir. A plugin without a discover glob matches only a source that names it.
func (p *Plugin) Matches(reader *source.Reader, dir string, isNamed bool) (found bool, err error) {
	if p.discover == "" {
		return isNamed, nil
	}
	base, pattern := doublestar.SplitPattern(p.discover)
	root := path.Join(dir, base)
	if !fs.ValidPath(root) {
		return false, nil
	}
	_, err = reader.Walk(root, func(name string, isDir bool) bool {
		if root != "." {
			name = name[len(root)+1:]
		}
		found = found || doublestar.MatchUnvalidated(pattern, name)
		return found || !isDir || reader.IsSubmodule(path.Join(root, name))
	})
	if found || errors.Is(err, fs.ErrNotExist) {
		return found, nil
	}
	return false, err
}
