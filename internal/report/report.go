// Package report collects what happened in a run, and writes it for a terminal or as JSON, Markdown, SARIF or JUnit.
package report

import (
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/change"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/task"
)

// Report is what --report writes. Other programs read it, so fields may be added but never changed.
type Report struct {
	Version      int           `json:"version"`
	Applications []Application `json:"applications"`
	Findings     []Finding     `json:"findings"`
	// Waived are the findings that a waiver covers.
	Waived []Finding `json:"waived"`
	// Baseline describes the commit that `sluice diff` compared the findings with, if any. Fixed are those that only it has.
	Baseline string    `json:"baseline,omitempty"`
	Fixed    []Finding `json:"fixed,omitempty"`
	Tasks    []Task    `json:"tasks"`
	// Changes say what a sync will do. Planned is false if the command compared nothing with a branch or a base.
	Changes []change.Change `json:"changes"`
	Planned bool            `json:"-"`
}

// Application is the outcome for one Application.
type Application struct {
	Name        string      `json:"name"`
	Cluster     string      `json:"cluster"`
	Status      task.Status `json:"status"`
	Element     string      `json:"element,omitempty"`
	Objects     int         `json:"objects"`
	Revision    string      `json:"revision,omitempty"`
	Commit      string      `json:"commit,omitempty"`
	InputDigest string      `json:"input_digest,omitempty"`
	// Reason says why the Application was rendered and not taken from the result cache.
	Reason string `json:"reason,omitempty"`
}

// Finding is one error or warning, with all the Applications, clusters and objects that it affects.
type Finding struct {
	Rule         string           `json:"rule"`
	Severity     finding.Severity `json:"severity"`
	Message      string           `json:"message"`
	Remedy       string           `json:"remedy,omitempty"`
	File         string           `json:"file"`
	Line         int              `json:"line"`
	Revision     string           `json:"revision,omitempty"`
	Applications []string         `json:"applications"`
	Clusters     []string         `json:"clusters"`
	Objects      []string         `json:"objects"`
	// Values are the distinct values that the faulty field has in those objects.
	Values []string `json:"values,omitempty"`
	// Waiver is the reason written in the waiver that covers the finding, if one does.
	Waiver string `json:"waiver,omitempty"`
	// State is set if there is a Baseline.
	State State `json:"state,omitempty"`
	// Final is true if the finding can't be waived.
	Final bool `json:"-"`

	excerpt string
}

// TaskStatus is how a task ended.
type TaskStatus string

// The statuses of a task.
const (
	Succeeded TaskStatus = "succeeded"
	Failed    TaskStatus = "failed"
	Skipped   TaskStatus = "skipped"
	Off       TaskStatus = "off"
)

// Task is how one task ended. Summary says what the task did, or why it failed or didn't run.
type Task struct {
	Name    string     `json:"name"`
	Kind    string     `json:"kind"`
	Status  TaskStatus `json:"status"`
	Summary string     `json:"summary"`
	Seconds float64    `json:"seconds"`
	// After names the tasks that it depends on. Started is zero if the task never started.
	After   []string  `json:"after"`
	Started time.Time `json:"started,omitzero"`
	// Image identifies the image that it ran in, if it named one.
	Image string `json:"image,omitempty"`
}

// Failed reports whether the run should exit with status 1.
func (r *Report) Failed() bool {
	return slices.ContainsFunc(r.Findings, Finding.fails) || !r.Complete()
}

func (f Finding) fails() bool { return f.Severity == finding.Error && f.State != Existing }

// JSON encodes the report.
func (r *Report) JSON() ([]byte, error) {
	encoded, err := json.MarshalIndent(struct {
		*Report
		Headline string `json:"headline,omitempty"`
	}{r, r.Plan().Headline}, "", "  ")
	return append(encoded, '\n'), err
}

// Count returns the number of Applications that have the given status.
func (r *Report) Count(status task.Status) (n int) {
	for _, a := range r.Applications {
		if a.Status == status {
			n++
		}
	}
	return n
}

// Held returns the held Applications. An ID without a Name is a cluster that could not be read.
func (r *Report) Held() (held []application.ID) {
	for _, a := range r.Applications {
		if a.Status == task.Held {
			held = append(held, application.ID{Cluster: a.Cluster, Name: a.Name})
		}
	}
	for _, f := range r.Findings {
		for _, cluster := range f.Clusters {
			if f.Severity == finding.Error && len(f.Applications) == 0 {
				held = append(held, application.ID{Cluster: cluster})
			}
		}
	}
	return held
}

// Complete reports whether no task failed or was skipped.
func (r *Report) Complete() bool {
	return !slices.ContainsFunc(r.Tasks, func(t Task) bool { return t.Status == Failed || t.Status == Skipped })
}

// Label returns the task's kind, if it has one, followed by its name.
func (t Task) Label() string { return strings.TrimSpace(t.Kind + " " + t.Name) }
