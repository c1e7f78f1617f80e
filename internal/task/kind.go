// Package task is the contract between the scheduler (package pipelines) and the kinds of task (the packages under tasks/).
//
// Data passes only along the edges of a pipeline's graph. A task that lists Applications emits a Request for each.
// A task that renders turns each Request into a Result. Checks, transformers and publish receive Results.
package task

import (
	"context"

	"github.com/sluice-run/sluice/hcl"
	"github.com/sluice-run/sluice/internal/runtimes/worker"
)

// OutputType is what a task passes to the tasks that refer to it.
type OutputType string

// The output types. Their values appear in messages.
const (
	// Source is the files of one revision.
	Source OutputType = "a source"
	// Applications is a stream of Requests.
	Applications OutputType = "Applications"
	// Manifests is a stream of Results.
	Manifests OutputType = "manifests"
	// CheckedManifests is the stream of Results that a check received, with those that failed the check held.
	CheckedManifests OutputType = "checked manifests"
	// Publication is a change outside Sluice, such as a commit. Only `sluice run` runs a task that makes one.
	Publication OutputType = "a publication"
)

// Streams reports whether the output arrives one Application at a time, so that its consumer runs alongside its producer.
func (o OutputType) Streams() bool {
	return o == Applications || o == Manifests || o == CheckedManifests
}

// Kind describes one kind of task, such as render. Package tasks has the table of all kinds.
type Kind struct {
	Name   string
	Output OutputType
	// Decode reads a task block. It must do no other work, since the task may never run.
	Decode func(Settings) Task
	// Ops are the functions that the task calls in a worker process or container.
	Ops []worker.Handler
	// UsesGitRemotes is true if the task's git commands contact remotes. They run in the task's container, if it names an image.
	UsesGitRemotes bool
}

// Settings is a task block. Read plain values with hcl.Get(s.Settings, …).
type Settings struct {
	*hcl.Settings
	// Address is how other blocks refer to the task, such as "task.manifests".
	Address string
	// Input declares a required setting that refers to tasks whose output has the given type.
	// A Manifests input also accepts CheckedManifests. A Source input takes exactly one task.
	Input func(name string, accepts OutputType)
	// OptionalInput declares a setting that refers to tasks of any kind, such as publish's require.
	OptionalInput func(name string)
	// SetOutput replaces Kind.Output, for a kind whose output depends on its settings.
	SetOutput func(OutputType)
}

// Quiet is a Task that a command adds to a pipeline, and that the report lists only if it fails.
type Quiet interface{ IsQuiet() }

// Task is a decoded task block.
type Task interface {
	// Run returns an error only if the task as a whole failed, which skips the tasks that depend on it.
	// A problem with one Application is a finding: report it, hold the Application and continue.
	Run(ctx context.Context, run Run) error
}
