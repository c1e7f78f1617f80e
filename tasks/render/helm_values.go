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
	"github.com/sluice-run/sluice/internal/render/sops"
	"github.com/sluice-run/sluice/internal/reuse"
	"github.com/sluice-run/sluice/internal/runtimes/worker"
)

// valuesFile is an entry of valueFiles or fileParameters, or a layer.
type valuesFile struct {
	// tree is nil for a file that is not in a repository.
	tree   *source.Tree
	reader *source.Reader
	// name is the path in tree, and target is that path with symbolic links resolved. label is the name used in findings.
	name, target, label string
	id                  string
	// content is set if reader is nil.
	content []byte
	// isGlob is true if the entry is a glob. absent is true if the file is missing and optional.
	isGlob, absent bool
	// isOptional is true if the entry itself says so.
	isOptional bool
}

// helmValues are the values files and file parameters of one Helm source.
type helmValues struct {
	layers []valuesFile
	// parameters[i] is the file of the parameter names[i].
	parameters []valuesFile
	names      []string
}

func (v *helmValues) request(settings helm.Request, chartID string) helm.Request {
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

// read adds the content of the files to files, and returns it.
func (v *helmValues) read(files worker.Files) (worker.Files, error) {
	for _, file := range slices.Concat(v.layers, v.parameters) {
		if file.absent {
			continue
		}
		if files[file.id] = file.content; file.reader != nil {
			// Use a new reader, because an attempt that timed out may still be using the old one.
			content, err := file.reader.NewReader().ReadFile(file.name)
			if err != nil {
				return nil, err
			}
			files[file.id] = content.Data
		}
	}
	return files, nil
}

// findValues lists the files, lowest precedence first. It downloads those at URLs, and reads no others.
// chartFiles is nil for a remote chart that was not downloaded. The files inside it are then identified by name.
func (h *helmSource) findValues(ctx context.Context, chartFiles *source.Reader) (*helmValues, error) {
	v := &helmValues{}
	if defaults := h.options.Defaults; len(defaults) > 0 {
		v.layers = append(v.layers, valuesFile{id: worker.Files{}.Add(defaults), content: defaults})
	}
	if len(h.options.Layers) > 0 {
		reader := h.reader
		if h.tree != h.request.Tree {
			reader = h.readerOf(h.request.Tree)
		}
		for _, layer := range h.options.Layers {
			file := valuesFile{tree: h.request.Tree, reader: reader, name: layer.Path, label: layer.Path}
			if err := h.stat(&file, layer.Optional); err != nil {
				return nil, err
			}
			v.layers = append(v.layers, file)
		}
	}
	listed, err := h.findValueFiles(ctx, chartFiles)
	if err != nil {
		return nil, err
	}
	v.layers = append(v.layers, listed...)
	for _, p := range h.options.FileParameters {
		file, err := h.resolveEntry(ctx, chartFiles, p.Path, false)
		if err = cmp.Or(err, h.stat(&file, file.isOptional)); err != nil {
			return nil, err
		}
		if file.absent {
			// helm-secrets answers with no text.
			file = valuesFile{label: file.label, id: worker.Files{}.Add(nil)}
		}
		v.parameters, v.names = append(v.parameters, file), append(v.names, p.Name)
	}
	return v, nil
}

func (h *helmSource) findValueFiles(ctx context.Context, chartFiles *source.Reader) (files []valuesFile, err error) {
	// Argo CD 3.4 added globs, and also began to ignore a file that is listed twice.
	hasGlobs := h.deps.ArgoCD.AtLeast(3, 4)
	for _, entry := range h.options.ValueFiles {
		file, err := h.resolveEntry(ctx, chartFiles, entry, hasGlobs)
		if err != nil {
			return nil, err
		}
		matches := []valuesFile{file}
		if file.isGlob {
			matches, err = h.expandGlob(file)
		} else {
			err = h.stat(&matches[0], h.options.IgnoreMissingValueFiles || file.isOptional)
		}
		if err != nil {
			return nil, err
		}
		files = append(files, matches...)
	}
	if hasGlobs {
		files = dropRepeats(files)
	}
	return files, nil
}

// dropRepeats keeps one entry for each file: the first that names it explicitly, or else the first glob match.
func dropRepeats(files []valuesFile) (kept []valuesFile) {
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

// resolveEntry finds the repository and path, or the URL, that an entry of valueFiles or fileParameters refers to.
func (h *helmSource) resolveEntry(ctx context.Context, chartFiles *source.Reader, entry string, globs bool) (valuesFile, error) {
	secrets, err := sops.ParseEntry(entry)
	switch {
	case err != nil:
		return valuesFile{}, h.invalid("%v", err).Fix("Put the value in a file, encrypt that with sops, and list it as secrets://FILE.")
	case secrets == nil:
		return h.resolvePath(ctx, chartFiles, entry, globs)
	case secrets.IsLiteral:
		text := []byte(h.expand(secrets.Path))
		return valuesFile{label: "a secrets+literal:// entry", id: worker.Files{}.Add(text), content: text}, nil
	}
	file, err := h.resolvePath(ctx, chartFiles, secrets.Path, false)
	file.isOptional = secrets.IsOptional
	return file, err
}

func (h *helmSource) resolvePath(ctx context.Context, chartFiles *source.Reader, entry string, globs bool) (valuesFile, error) {
	file, dir, name := valuesFile{tree: h.tree, reader: chartFiles}, h.dir, entry
	if strings.HasPrefix(entry, "$") && h.refs != nil {
		ref, rest, _ := strings.Cut(entry[1:], "/")
		target, err := h.sourceWithRef(ref)
		if err != nil {
			return file, err
		}
		if file.tree, file.reader, name = target.tree, target.reader, "/"+rest; target.tree != cmp.Or(h.tree, h.request.Tree) {
			file.label = "$" + ref + "/"
		}
	} else if h.remote != nil {
		file.label = h.remote.Dir() + "/"
	}
	name = h.expand(name)
	if address, err := url.Parse(name); err == nil && address.Scheme != "" {
		return h.downloadValues(ctx, name, address.Scheme)
	}
	if path.IsAbs(name) {
		dir = ""
	}
	if file.isGlob = globs && strings.ContainsAny(name, "*?["); file.isGlob {
		dir = globEscaper.Replace(dir)
	}
	if file.name = path.Join(".", dir, name); !fs.ValidPath(file.name) || file.name == "." {
		return file, h.invalid("the file %s is not inside the repository", entry)
	}
	if file.reader == nil {
		// The file is inside a remote chart that was not downloaded.
		return valuesFile{label: file.label + file.name, id: reuse.Digest(file.name, h.deps.ArgoCD.String())}, nil
	}
	file.label += file.name
	return file, nil
}

func (h *helmSource) sourceWithRef(ref string) (*resolvedSource, error) {
	switch target := h.refs[ref]; {
	case target == nil:
		return nil, h.invalid("no source has the ref %q", ref).Fix("Set that ref on a source, or correct the name.%s", suggest.Hint(ref, slices.Sorted(maps.Keys(h.refs))))
	case target.remote != nil:
		return nil, h.invalid("the ref %q refers to a chart, and Argo CD reads referenced files only from git", ref)
	case h.RepoURL != "" && h.tree != nil && h.tree.URL == target.tree.URL && h.tree.Commit != target.tree.Commit:
		return nil, h.invalid("the ref %q is in the chart's own repository at another commit, which Argo CD refuses", ref).Fix("Use the same targetRevision in both sources.")
	default:
		return target, nil
	}
}

func (h *helmSource) downloadValues(ctx context.Context, address, scheme string) (file valuesFile, err error) {
	if scheme != "https" && scheme != "http" {
		return file, h.invalid("a values file's URL starts with %s:, and only http: and https: are supported", scheme)
	}
	file.label = redact.URLs(address)
	file.content, err = h.download(ctx, address)
	file.id = worker.Files{}.Add(file.content)
	return file, err
}

func (h *helmSource) stat(file *valuesFile, optional bool) error {
	if file.reader == nil {
		return nil
	}
	entry, err := file.reader.Stat(file.name)
	file.id, file.target = entry.ID, entry.Path
	if file.absent = errors.Is(err, fs.ErrNotExist); file.absent {
		return h.missingError(*file, optional)
	}
	if err == nil && entry.Kind == source.Dir {
		_, err = file.reader.ReadFile(file.name)
	}
	return err
}

func (h *helmSource) missingError(file valuesFile, optional bool) error {
	if optional {
		return nil
	}
	f := finding.Errorf("values-missing", "there is no file %s", file.label).At(h.request.App.File, 0).
		Fix("Correct the path, or commit the file. To skip a missing values file, set ignoreMissingValueFiles.")
	if file.tree != nil && file.tree.Pin != "" {
		f.Message += " in " + file.tree.Pin
	}
	return f
}

func (h *helmSource) expandGlob(pattern valuesFile) (files []valuesFile, err error) {
	matches, err := pattern.reader.Glob(pattern.name)
	if errors.Is(err, path.ErrBadPattern) {
		return nil, h.invalid("%s is not a valid glob", pattern.label)
	}
	if pattern.absent = len(matches) == 0; pattern.absent || err != nil {
		return []valuesFile{pattern}, cmp.Or(err, h.missingError(pattern, h.options.IgnoreMissingValueFiles))
	}
	for _, match := range matches {
		file := pattern
		file.name, file.label = match, strings.TrimSuffix(pattern.label, pattern.name)+match
		if err := h.stat(&file, false); err != nil {
			return nil, err
		}
		files = append(files, file)
	}
	return files, nil
}
