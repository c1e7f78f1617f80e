package render

import (
	"context"
	"io/fs"
	"path"
	"slices"

	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/render/directory"
	"github.com/sluice-run/sluice/internal/render/helm"
	"github.com/sluice-run/sluice/internal/reuse"
	"github.com/sluice-run/sluice/internal/runtimes/filerequest"
	"github.com/sluice-run/sluice/internal/runtimes/worker"
)

// folder is a directory source.
type folder struct {
	*located
	request    directory.Request
	subject    string
	hasJsonnet bool
}

func newFolder(s *located) (part, error) {
	var options application.Directory
	if s.Directory != nil {
		options = *s.Directory
	}
	options.DisableExtensionFilter = s.takesAnyName(&options)
	files, err := directory.List(s.reader, s.dir, options)
	if err != nil {
		return nil, err
	}
	f := &folder{located: s, request: directory.Request{Dir: s.dir, Files: files, SkipMarked: s.deps.ArgoCD.AtLeast(3, 1)}}
	if f.hasJsonnet = slices.ContainsFunc(files, func(file directory.File) bool { return path.Ext(file.Path) == ".jsonnet" }); f.hasJsonnet {
		f.request.Jsonnet, err = s.jsonnet(options.Jsonnet)
	}
	f.subject = reuse.Digest("directory", asJSON(f.request))
	return f, err
}

// takesAnyName allows for the API server, which drops a field that its Argo CD doesn't know.
func (s *located) takesAnyName(d *application.Directory) bool {
	return d.DisableExtensionFilter && s.deps.ArgoCD.AtLeast(3, 6)
}

func (s *located) jsonnet(written application.Jsonnet) (j application.Jsonnet, err error) {
	expand := func(variables []application.JsonnetVar) []application.JsonnetVar {
		variables = slices.Clone(variables)
		for i := range variables {
			variables[i].Value = s.expand(variables[i].Value)
		}
		return variables
	}
	j.ExtVars, j.TLAs = expand(written.ExtVars), expand(written.TLAs)
	for _, lib := range written.Libs {
		if j.Libs = append(j.Libs, path.Join(".", lib)); !fs.ValidPath(path.Join(".", lib)) {
			return j, s.invalid("the Jsonnet library %s is not inside the repository", lib)
		}
	}
	return j, nil
}

func (f *folder) identify(ctx context.Context) (*identity, error) {
	d := f.dialogue(f.subject, nil)
	if f.hasJsonnet {
		return f.withFiles(d.recall(ctx)), nil
	}
	return f.withFiles(d.identity()), nil
}

func (f *folder) withFiles(id *identity) *identity {
	if id == nil {
		return nil
	}
	for _, file := range f.request.Files {
		id.add(file.Path, file.ID)
	}
	settings := f.request
	settings.Files = nil
	id.add("its settings", reuse.Digest(asJSON(settings)))
	return id
}

func (f *folder) render(ctx context.Context) (helm.Result, *identity, error) {
	files, err := obtain(ctx, f.job, func(context.Context, int) (worker.Files, error) { return f.read() })
	if err != nil {
		return helm.Result{}, nil, err
	}
	var result directory.Result
	round := func(answers filerequest.Answers, files worker.Files) (_ []filerequest.Question, err error) {
		request := f.request
		request.Answers = answers
		result, err = call(ctx, f.job, f.ops.directory, request, files)
		return result.Questions, err
	}
	d := f.dialogue(f.subject, files)
	if f.hasJsonnet {
		err = d.converse(ctx, round)
	} else {
		_, err = round(nil, files)
	}
	// To Argo CD this is an empty folder, and all that the chart gave would be pruned.
	if err == nil && f.Directory == nil && len(result.Objects) == 0 && f.reader.IsDir(path.Join(f.dir, "templates")) {
		err = f.invalid("%s has a templates folder but no Chart.yaml, so it gives no objects", f.dir).Fix("Restore Chart.yaml, or set directory.recurse.")
	}
	return helm.Result{Objects: result.Objects, Findings: result.Findings}, f.withFiles(d.identity()), err
}

func (f *folder) read() (worker.Files, error) {
	files, reader := worker.Files{}, f.tree.Reader()
	for _, file := range f.request.Files {
		content, err := reader.ReadFile(file.Path)
		if err != nil {
			return nil, err
		}
		files[file.ID] = content.Data
	}
	return files, nil
}
