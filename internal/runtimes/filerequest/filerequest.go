// Package filerequest lets a worker, which has no git and no network, render a source whose files name one another.
// It returns Questions in place of a result, and is called again with the Answers, until it has no more.
package filerequest

import (
	"slices"

	"github.com/sluice-run/sluice/internal/runtimes/worker"
)

// Subject is what a Question is about.
type Subject int

// The subjects.
const (
	// Path is a file or folder of a git repository, and Chart a chart's folder in one.
	Path Subject = iota
	Chart
	// Download is the file at URL.
	Download
	// RemoteChart is the chart named Path in the Helm repository at URL. Revision is its version.
	RemoteChart
)

// Question asks for one thing. Without a URL it is about the source's own repository and revision.
type Question struct {
	About    Subject `json:"about,omitempty"`
	URL      string  `json:"url,omitempty"`
	Revision string  `json:"revision,omitempty"`
	Path     string  `json:"path,omitempty"`
}

// Answer is what was found.
type Answer struct {
	Absent, IsDir bool
	// Unreadable says why a path that is there can't be read.
	Unreadable string
	// Path is where links led.
	Path string
	// ID is that of a file's content, or of a chart's Package, among the worker's files. Values is that of a RemoteChart's values.yaml.
	ID, Values string
}

// Answers are all that have been given so far.
type Answers map[Question]Answer

// Round is one call's view of them.
type Round struct {
	Answers Answers
	Files   worker.Files
	// Open are the Questions that have no Answer yet. If there are any, what the call made of the rest is void.
	Open []Question
}

// Ask returns the Answer, or else notes the Question as open.
func (r *Round) Ask(q Question) (answer Answer, known bool) {
	if answer, known = r.Answers[q]; !known && !slices.Contains(r.Open, q) {
		r.Open = append(r.Open, q)
	}
	return answer, known
}
