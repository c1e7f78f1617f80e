package render

import (
	"context"
	"io/fs"
	"path"
	"reflect"
	"slices"

	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/render/directory"
	"github.com/sluice-run/sluice/internal/render/helm"
	"github.com/sluice-run/sluice/internal/reuse"
	"github.com/sluice-run/sluice/internal/runtimes/filerequest"
	"github.com/sluice-run/sluice/internal/runtimes/worker"
)

// directorySource renders a folder of YAML, JSON and Jsonnet files.
type directorySource struct {
	*resolvedSource
	settings       directory.Request
	settingsDigest string
	hasJsonnet     bool
}

func newDirectorySource(s *resolvedSource) (sourceRenderer, error) {
	var options application.Directory
	if s.Directory != nil {
		options = *s.Directory
	}
	options.DisableExtensionFilter = s.ignoresExtensions(&options)
	files, err := directory.List(s.reader, s.dir, options)
	if err != nil {
		return nil, err
	}
	d := &directorySource{resolvedSource: s, settings: directory.Request{Dir: s.dir, Files: files, SkipMarked: s.deps.ArgoCD.AtLeast(3, 1) && s.vault.plugin == nil}}
	// Argo CD substitutes variables again for each Jsonnet file, so $$name is $name in the first and is empty in the second.
	for _, file := range files {
		if path.Ext(file.Path) != ".jsonnet" {
			continue
		}
		expanded, err := s.expandJsonnet(options.Jsonnet)
		if err != nil {
			return nil, err
		}
		if d.hasJsonnet && reflect.DeepEqual(expanded, options.Jsonnet) {
			break
		}
		d.hasJsonnet, d.settings.Jsonnet, options.Jsonnet = true, append(d.settings.Jsonnet, expanded), expanded
	}
	d.settingsDigest = reuse.Digest("directory", asJSON(d.settings))
	return d, nil
}

// ignoresExtensions reports whether disableExtensionFilter applies. Before Argo CD 3.6, the API server drops that field.
func (s *resolvedSource) ignoresExtensions(d *application.Directory) bool {
	return d.DisableExtensionFilter && s.deps.ArgoCD.AtLeast(3, 6)
}

func (s *resolvedSource) expandJsonnet(spec application.Jsonnet) (expanded application.Jsonnet, err error) {
	expand := func(variables []application.JsonnetVar) []application.JsonnetVar {
		variables = slices.Clone(variables)
		for i := range variables {
			variables[i].Value = s.expand(variables[i].Value)
		}
		return variables
	}
	expanded.ExtVars, expanded.TLAs = expand(spec.ExtVars), expand(spec.TLAs)
	for _, lib := range spec.Libs {
		if expanded.Libs = append(expanded.Libs, path.Join(".", lib)); !fs.ValidPath(path.Join(".", lib)) {
			return expanded, s.invalid("the Jsonnet library %s is not inside the repository", lib)
		}
	}
	return expanded, nil
}

func (d *directorySource) findInputs(ctx context.Context) (*inputSet, error) {
	server := d.newFileServer(d.settingsDigest, nil)
	if d.hasJsonnet {
		return d.withFiles(server.replay(ctx)), nil
	}
	return d.withFiles(server.inputs()), nil
}

func (d *directorySource) withFiles(inputs *inputSet) *inputSet {
	if inputs == nil {
		return nil
	}
	for _, file := range d.settings.Files {
		inputs.add(file.Path, file.ID)
	}
	settings := d.settings
	settings.Files = nil
	inputs.add("its settings", reuse.Digest(asJSON(settings)))
	if d.hasJsonnet && d.Directory != nil {
		inputs.valuesDigest = digestOfVariables(d.job, slices.Concat(d.Directory.Jsonnet.ExtVars, d.Directory.Jsonnet.TLAs))
	}
	return inputs
}

func (d *directorySource) render(ctx context.Context) (helm.Result, *inputSet, error) {
	files, err := doIO(ctx, d.job, func(context.Context, int) (worker.Files, error) { return d.read() })
	if err != nil {
		return helm.Result{}, nil, err
	}
	var result directory.Result
	callWorker := func(responses filerequest.Responses, files worker.Files) (_ []filerequest.Request, err error) {
		request := d.settings
		request.Responses = responses
		result, err = callOp(ctx, d.job, d.ops.directory, request, files)
		return result.FileRequests, err
	}
	server := d.newFileServer(d.settingsDigest, files)
	if d.hasJsonnet {
		err = server.serveWorker(ctx, callWorker)
	} else {
		_, err = callWorker(nil, files)
	}
	// Argo CD would treat this as an empty folder, and prune all the chart's objects.
	if err == nil && d.Directory == nil && len(result.Objects) == 0 && d.reader.IsDir(path.Join(d.dir, "templates")) {
		err = d.invalid("%s has a templates folder but no Chart.yaml, so it renders no objects", d.dir).Fix("Restore Chart.yaml, or set directory.recurse.")
	}
	return helm.Result{Objects: result.Objects, Findings: result.Findings}, d.withFiles(server.inputs()), err
}

func (d *directorySource) read() (worker.Files, error) {
	files, reader := worker.Files{}, d.tree.Reader()
	for _, file := range d.settings.Files {
		content, err := reader.ReadFile(file.Path)
		if err != nil {
			return nil, err
		}
		files[file.ID] = content.Data
	}
	return files, nil
}
