package render

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"

	"github.com/sluice-run/sluice/internal/base/redact"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/source"
	"github.com/sluice-run/sluice/internal/render/helm"
	"github.com/sluice-run/sluice/internal/reuse"
	"github.com/sluice-run/sluice/internal/runtimes/filerequest"
	"github.com/sluice-run/sluice/internal/runtimes/worker"
)

// maxRounds ends an endless chain of references between files, which remote bases could form.
const maxRounds = 1000

// fileServer serves the files that a worker requests while it builds a Kustomize or Jsonnet source.
//
// The same responses always lead to the same requests. So the list of requests is cached, and a later run only
// serves it again. If the responses are unchanged, so is the digest, and the result is reused without parsing anything.
type fileServer struct {
	*resolvedSource
	// settingsDigest identifies the build's inputs other than the responses.
	settingsDigest string
	served         []filerequest.Request
	responses      filerequest.Responses
	// files collects the content for the worker. It is nil if only a digest is needed.
	files    worker.Files
	warnings []finding.Finding
	charts   []*helm.Package
	// decrypted maps the ID of each encrypted file to that of its text in files. No input digest may cover it.
	decrypted map[string]string
}

func (s *resolvedSource) newFileServer(settingsDigest string, files worker.Files) *fileServer {
	return &fileServer{resolvedSource: s, settingsDigest: settingsDigest, responses: filerequest.Responses{}, files: files, decrypted: map[string]string{}}
}

func (f *fileServer) cacheKey() reuse.Key {
	return reuse.Shared(reuse.Digest("questions", f.tree.Pin, f.settingsDigest, fmt.Sprint(f.submodules.mounted)))
}

// replay serves the last run's requests again, and returns the inputs that they refer to now. It returns nil on a miss.
func (f *fileServer) replay(ctx context.Context) *inputSet {
	requests, ok := reuse.Get[[]filerequest.Request](f.deps.Cache, f.cacheKey())
	// An error is only a miss, because the build may no longer make the request that failed.
	if !ok || f.serveAll(ctx, requests) != nil {
		return nil
	}
	return f.inputs()
}

// serveWorker calls the worker and serves its requests, until it makes no more.
func (f *fileServer) serveWorker(ctx context.Context, callWorker func(filerequest.Responses, worker.Files) ([]filerequest.Request, error)) error {
	for range maxRounds {
		// Pass copies, because a call that timed out may still be reading them.
		requests, err := callWorker(maps.Clone(f.responses), maps.Clone(f.files))
		if err != nil {
			return err
		}
		if len(requests) == 0 {
			// The record is pushed with the branch, so it must not contain a URL with credentials, nor a digest of a sensitive variable.
			if !f.usesSensitive() && !slices.ContainsFunc(f.served, func(request filerequest.Request) bool { return redact.URLs(request.URL) != request.URL }) {
				reuse.Put(f.deps.Cache, f.cacheKey(), f.served)
			}
			return nil
		}
		if err := f.serveAll(ctx, requests); err != nil {
			return err
		}
	}
	return fmt.Errorf("the files of %s refer to one another more than %d levels deep", f.dir, maxRounds)
}

func (f *fileServer) inputs() *inputSet {
	inputs, digests := &inputSet{}, []string{f.settingsDigest}
	for _, request := range f.served {
		response := f.responses[request]
		// A chart's ID already covers its values files.
		response.Values = ""
		if digests = append(digests, fmt.Sprintf("%#v %#v", request, response)); response.ID != "" && request.Kind != filerequest.Decrypted {
			inputs.add(describeRequest(request), response.ID)
		}
	}
	inputs.digest = reuse.Digest(digests)
	return inputs
}

func describeRequest(request filerequest.Request) string {
	if request.URL == "" || request.Path == "" {
		return request.Path + redact.URLs(request.URL)
	}
	return redact.URLs(request.URL) + "//" + request.Path
}

func (f *fileServer) serveAll(ctx context.Context, requests []filerequest.Request) error {
	for _, request := range requests {
		response, err := f.serve(ctx, request)
		if err != nil {
			return err
		}
		f.served, f.responses[request] = append(f.served, request), response
	}
	return nil
}

func (f *fileServer) serve(ctx context.Context, request filerequest.Request) (response filerequest.Response, err error) {
	switch request.Kind {
	case filerequest.Download:
		content, err := f.download(ctx, request.URL)
		return filerequest.Response{ID: f.addContent(content)}, err
	case filerequest.RemoteChart:
		s := &resolvedSource{job: f.job}
		if err := s.resolveChartVersion(ctx, helm.Remote{Repository: request.URL, Name: request.Path, Version: request.Revision}); err != nil {
			return response, err
		}
		return f.serveChart(ctx, &helmSource{resolvedSource: s}, request.Values)
	}
	tree, reader := f.tree, f.reader
	if request.URL != "" {
		if tree, err = f.treeOf(ctx, request.URL, request.Revision); err != nil {
			return response, err
		}
		if tree, err = f.toRead(ctx, tree); err != nil {
			return response, err
		}
		if tree != f.tree {
			reader = f.readerOf(tree)
		}
	}
	if request.Kind == filerequest.Chart {
		return f.serveChart(ctx, &helmSource{resolvedSource: &resolvedSource{job: f.job, tree: tree, dir: request.Path}}, request.Values)
	}
	if response, err = f.servePath(reader, request.Path); err != nil || request.Kind != filerequest.Decrypted || f.files == nil {
		return response, err
	}
	file, err := f.open(ctx, describeRequest(request), response.ID, f.files[response.ID], asManifests)
	if file != nil {
		f.decrypted[response.ID] = f.files.Add(file.Text(f.encrypted.replacements))
	}
	return response, err
}

func (f *fileServer) addContent(content []byte) (id string) {
	if f.files == nil {
		return worker.Files{}.Add(content)
	}
	return f.files.Add(content)
}

func (f *fileServer) servePath(reader *source.Reader, name string) (filerequest.Response, error) {
	entry, err := reader.Stat(name)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return filerequest.Response{Absent: true}, nil
	case err != nil:
		return filerequest.Response{Unreadable: finding.From(err, ruleFailed).Message}, nil
	case entry.Kind != source.Dir && f.files != nil:
		content, err := reader.ReadFile(name)
		if err != nil {
			return filerequest.Response{}, err
		}
		f.files[entry.ID] = content.Data
	}
	return filerequest.Response{IsDir: entry.Kind == source.Dir, Path: entry.Path, ID: entry.ID}, nil
}

func (f *fileServer) serveChart(ctx context.Context, h *helmSource, valuesFile string) (filerequest.Response, error) {
	if id, isCached := h.cachedID(); isCached && f.files == nil {
		return filerequest.Response{ID: id}, nil
	}
	if err := h.pack(ctx); err != nil {
		return filerequest.Response{}, err
	}
	if f.files != nil {
		f.files[h.packed.ID] = h.packed.Data
	}
	f.warnings, f.charts = append(f.warnings, h.packed.Warnings...), append(f.charts, h.packed)
	response := filerequest.Response{ID: h.packed.ID}
	if values, exists := h.packed.Unpacked[valuesFile]; exists {
		response.Values = f.addContent(values)
	}
	return response, nil
}
