// Package filerequest lets a worker, which has no git and no network, render a source whose files refer to other files.
// The worker returns requests for the files that it lacks. The caller fetches them and calls it again, until none is missing.
package filerequest

import (
	"slices"

	"github.com/sluice-run/sluice/internal/runtimes/worker"
)

// Kind is the kind of thing that is requested.
type Kind int

// The things that a worker can request.
const (
	// Path is a file or folder in a git repository. Chart is a chart's folder in a git repository.
	Path Kind = iota
	Chart
	// Download is the file at URL.
	Download
	// RemoteChart is the chart named Path in the Helm repository at URL. Revision is its version.
	RemoteChart
	// Decrypted is like Path, for a file that SOPS encrypted. Its ID is that of the ciphertext, and the caller sends the text separately.
	Decrypted
)

// Request names one file, folder or chart. If URL is empty, it refers to the source's own repository and revision.
type Request struct {
	Kind     Kind   `json:"about,omitempty"`
	URL      string `json:"url,omitempty"`
	Revision string `json:"revision,omitempty"`
	Path     string `json:"path,omitempty"`
	// Values names a values file in a RemoteChart.
	Values string `json:"values,omitempty"`
}

// Response describes what the caller found.
type Response struct {
	Absent, IsDir bool
	// Unreadable says why a path that exists can't be read.
	Unreadable string
	// Path is the path after symbolic links are resolved.
	Path string
	// ID is the key of the file's content or the packaged chart in worker.Files. Values is the key of the request's Values, or
	// empty if the chart has no such file.
	ID, Values string
}

// Responses holds the response to every request so far.
type Responses map[Request]Response

// Round is the state of one call to the worker.
type Round struct {
	Responses Responses
	Files     worker.Files
	// Pending lists the requests that have no response yet. If there are any, the call's result is incomplete and must be discarded.
	Pending []Request
}

// Lookup returns the response to a request. If there is none yet, it records the request for the next round.
func (r *Round) Lookup(request Request) (response Response, known bool) {
	if response, known = r.Responses[request]; !known && !slices.Contains(r.Pending, request) {
		r.Pending = append(r.Pending, request)
	}
	return response, known
}
