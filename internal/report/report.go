// Package report gathers what happened in a run, and presents it to people and to programs.
package report

import (
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/task"
)

// Report is what --report writes. Its fields are a contract: add, never change.
type Report struct {
	Version      int           `json:"version"`
	Applications []Application `json:"applications"`
	Findings     []Finding     `json:"findings"`
	// Waived are the findings that a waiver lifted.
	Waived []Finding `json:"waived"`
	Tasks  []Task    `json:"tasks"`
}

// Application is what became of one Application.
type Application struct {
	Name        string      `json:"name"`
	Cluster     string      `json:"cluster"`
	Status      task.Status `json:"status"`
	Element     string      `json:"element,omitempty"`
	Objects     int         `json:"objects"`
	Revision    string      `json:"revision,omitempty"`
	Commit      string      `json:"commit,omitempty"`
	InputDigest string      `json:"input_digest,omitempty"`
	// Reason says why it was rendered, and not reused.
	Reason string `json:"reason,omitempty"`
}

// Finding is one cause, with everything that it hit.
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
	// Waiver is the reason that the waiver gives.
	Waiver string `json:"waiver,omitempty"`
	// Final is whether no waiver can lift it.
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

// Task is how one task ended. Summary says what it did, or why it didn't.
type Task struct {
	Name    string     `json:"name"`
	Kind    string     `json:"kind"`
	Status  TaskStatus `json:"status"`
	Summary string     `json:"summary"`
	Seconds float64    `json:"seconds"`
	// After names the tasks that it depends on. Started is zero if it never did.
	After   []string  `json:"after"`
	Started time.Time `json:"started,omitzero"`
	// Image identifies the image that it ran in, if it named one.
	Image string `json:"image,omitempty"`
}

// Failed reports whether the run should exit with status 1.
func (r *Report) Failed() bool {
	return slices.ContainsFunc(r.Findings, func(f Finding) bool { return f.Severity == finding.Error }) || !r.Complete()
}

// JSON encodes the report.
func (r *Report) JSON() ([]byte, error) {
	encoded, err := json.MarshalIndent(r, "", "  ")
	return append(encoded, '\n'), err
}

// Count is the number of Applications that have a status.
func (r *Report) Count(status task.Status) (n int) {
	for _, a := range r.Applications {
		if a.Status == status {
			n++
		}
	}
	return n
}

// Held lists the Applications that were held, and with no Name the clusters that could not be read.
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

// Complete reports whether every task that was on ran to its end.
func (r *Report) Complete() bool {
	return !slices.ContainsFunc(r.Tasks, func(t Task) bool { return t.Status == Failed || t.Status == Skipped })
}

// Label is its kind, if it has one, and its name.
func (t Task) Label() string { return strings.TrimSpace(t.Kind + " " + t.Name) }
