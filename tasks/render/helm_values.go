package render

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"maps"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/sluice-run/sluice/internal/base/redact"
	"github.com/sluice-run/sluice/internal/base/suggest"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/source"
	"github.com/sluice-run/sluice/internal/render/helm"
	"github.com/sluice-run/sluice/internal/reuse"
	"github.com/sluice-run/sluice/internal/runtimes/worker"
)

// valuesFile is a values file, or the file of a parameter.
type valuesFile struct {
	// tree is nil for one that is in no repository.
	tree   *source.Tree
	reader *source.Reader
	// name is its path there, and target where links led. label is what findings call it.
	name, target, label string
	id                  string
	// content is set in place of reader.
	content []byte
	// isGlob is whether name is a pattern, and absent whether it was skipped.
	isGlob, absent bool
}

// values are the files of one chart.
type values struct {
	layers []valuesFile
	// parameters has a file for each of names.
	parameters []valuesFile
	names      []string
}

func (v *values) request(settings helm.Request, chartID string) helm.Request {
	settings.Chart = chartID
	for _, file := range v.layers {
		if !file.absent {
			settings.Layers = append(settings.Layers, helm.Layer{Path: file.label, ID: file.id})
		}
	}
	for i, file := range v.parameters {
		settings.FileParameters = append(settings.FileParameters, helm.FileParameter{Name: v.names[i], Path: file.label, ID: file.id})
	}
	return settings
}

func (v *values) read(chart *helm.Package) (worker.Files, error) {
	files := worker.Files{chart.ID: chart.Data}
	for _, file := range slices.Concat(v.layers, v.parameters) {
		if file.absent {
			continue
		}
		if files[file.id] = file.content; file.reader != nil {
			// An attempt that timed out may still be reading.
			content, err := file.reader.Another().ReadFile(file.name)
			if err != nil {
				return nil, err
			}
			files[file.id] = content.Data
		}
	}
	return files, nil
}

// findValues lists the files, weakest first, and reads none but those at URLs. Without a reader for the chart's own, their names stand for them.
func (c *chart) findValues(ctx context.Context, own *source.Reader) (*values, error) {
	v := &values{}
	if defaults := c.options.Defaults; len(defaults) > 0 {
		v.layers = append(v.layers, valuesFile{id: worker.Files{}.Add(defaults), content: defaults})
	}
	if len(c.options.Layers) > 0 {
		reader := c.reader
		if c.tree != c.item.Tree {
			reader = c.readerOf(c.item.Tree)
		}
		for _, layer := range c.options.Layers {
			file := valuesFile{tree: c.item.Tree, reader: reader, name: layer.Path, label: layer.Path}
			if err := c.stat(&file, layer.Optional); err != nil {
				return nil, err
			}
			v.layers = append(v.layers, file)
		}
	}
	listed, err := c.findValueFiles(ctx, own)
	if err != nil {
		return nil, err
	}
	v.layers = append(v.layers, listed...)
	for _, p := range c.options.FileParameters {
		file, err := c.resolve(ctx, own, p.Path, false)
		if err = cmp.Or(err, c.stat(&file, false)); err != nil {
			return nil, err
		}
		v.parameters, v.names = append(v.parameters, file), append(v.names, p.Name)
	}
	return v, nil
}

func (c *chart) findValueFiles(ctx context.Context, own *source.Reader) (files []valuesFile, err error) {
	// Globs came with the rule that a file counts once.
	modern := c.deps.ArgoCD.AtLeast(3, 4)
	for _, entry := range c.options.ValueFiles {
		file, err := c.resolve(ctx, own, entry, modern)
		if err != nil {
			return nil, err
		}
		matches := []valuesFile{file}
		if file.isGlob {
			matches, err = c.expandGlob(file)
		} else {
			err = c.stat(&matches[0], c.options.IgnoreMissingValueFiles)
		}
		if err != nil {
			return nil, err
		}
		files = append(files, matches...)
	}
	if modern {
		files = onceEach(files)
	}
	return files, nil
}

// onceEach keeps a file's first mention by name, or else its first match.
func onceEach(files []valuesFile) (kept []valuesFile) {
	type key struct {
		tree         *source.Tree
		target, file string
	}
	keyOf := func(f valuesFile) key { return key{f.tree, cmp.Or(f.target, f.label), f.id} }
	named, seen := map[key]bool{}, map[key]bool{}
	for _, file := range files {
		named[keyOf(file)] = named[keyOf(file)] || !file.isGlob
	}
	for _, file := range files {
		if k := keyOf(file); !seen[k] && (!file.isGlob || !named[k]) {
			seen[k], kept = true, append(kept, file)
		}
	}
	return kept
}

var globEscaper = strings.NewReplacer(`*`, `\*`, `?`, `\?`, `[`, `\[`, `]`, `\]`, `{`, `\{`, `}`, `\}`)

// resolve says where an entry of valueFiles or fileParameters leads.
func (c *chart) resolve(ctx context.Context, own *source.Reader, entry string, globs bool) (valuesFile, error) {
	file, dir, name := valuesFile{tree: c.tree, reader: own}, c.dir, entry
	if strings.HasPrefix(entry, "$") && c.refs != nil {
		ref, rest, _ := strings.Cut(entry[1:], "/")
		target, err := c.referenced(ref)
		if err != nil {
			return file, err
		}
		if file.tree, file.reader, name = target.tree, target.reader, "/"+rest; target.tree != cmp.Or(c.tree, c.item.Tree) {
			file.label = "$" + ref + "/"
		}
	} else if c.remote != nil {
		file.label = c.remote.Dir() + "/"
	}
	name = c.expand(name)
	if address, err := url.Parse(name); err == nil && address.Scheme != "" {
		return c.fetch(ctx, name, address.Scheme)
	}
	if path.IsAbs(name) {
		dir = ""
	}
	if file.isGlob = globs && strings.ContainsAny(name, "*?["); file.isGlob {
		dir = globEscaper.Replace(dir)
	}
	if file.name = path.Join(".", dir, name); !fs.ValidPath(file.name) || file.name == "." {
		return file, c.invalid("the file %s is not inside the repository", entry)
	}
	if file.reader == nil {
		// It is one of a remote chart's own.
		return valuesFile{label: file.label + file.name, id: reuse.Digest(file.name, c.deps.ArgoCD.String())}, nil
	}
	file.label += file.name
	return file, nil
}

func (c *chart) referenced(ref string) (*located, error) {
	switch target := c.refs[ref]; {
	case target == nil:
		return nil, c.invalid("no source has the ref %q", ref).Fix("Give a source that ref, or correct the name.%s", suggest.Hint(ref, slices.Sorted(maps.Keys(c.refs))))
	case target.remote != nil:
		return nil, c.invalid("the ref %q is that of a chart, and Argo CD reads files only from git", ref)
	case c.RepoURL != "" && c.tree != nil && c.tree.URL == target.tree.URL && c.tree.Commit != target.tree.Commit:
		return nil, c.invalid("the ref %q is in the chart's own repository at another commit, which Argo CD refuses", ref).Fix("Give both sources one targetRevision.")
	default:
		return target, nil
	}
}

func (c *chart) fetch(ctx context.Context, address, scheme string) (file valuesFile, err error) {
	if scheme != "https" && scheme != "http" {
		return file, c.invalid("a values file's URL starts with %s:, and only http: and https: are read", scheme)
	}
	file.label = redact.URLs(address)
	file.content, err = c.download(ctx, address)
	file.id = worker.Files{}.Add(file.content)
	return file, err
}

func (c *chart) stat(file *valuesFile, optional bool) error {
	if file.reader == nil {
		return nil
	}
	entry, err := file.reader.Stat(file.name)
	file.id, file.target = entry.ID, entry.Path
	if file.absent = errors.Is(err, fs.ErrNotExist); file.absent {
		return c.missing(*file, optional)
	}
	if err == nil && entry.Kind == source.Dir {
		_, err = file.reader.ReadFile(file.name)
	}
	return err
}

func (c *chart) missing(file valuesFile, optional bool) error {
	if optional {
		return nil
	}
	f := finding.Errorf("values-missing", "there is no file %s", file.label).At(c.item.App.File, 0).
		Fix("Correct the path, or commit the file. ignoreMissingValueFiles skips a values file that is absent.")
	if file.tree != nil && file.tree.Pin != "" {
		f.Message += " in " + file.tree.Pin
	}
	return f
}

func (c *chart) expandGlob(pattern valuesFile) (files []valuesFile, err error) {
	matches, err := pattern.reader.Glob(pattern.name)
	if errors.Is(err, path.ErrBadPattern) {
		return nil, c.invalid("%s is not a valid glob", pattern.label)
	}
	if pattern.absent = len(matches) == 0; pattern.absent || err != nil {
		return []valuesFile{pattern}, cmp.Or(err, c.missing(pattern, c.options.IgnoreMissingValueFiles))
	}
	for _, match := range matches {
		file := pattern
		file.name, file.label = match, strings.TrimSuffix(pattern.label, pattern.name)+match
		if err := c.stat(&file, false); err != nil {
			return nil, err
		}
		files = append(files, file)
	}
	return files, nil
}
