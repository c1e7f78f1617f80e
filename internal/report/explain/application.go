package explain

import (
	"context"
	"encoding/json"
	"slices"
	"strings"

	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/render/helm"
	"github.com/sluice-run/sluice/internal/report"
	"github.com/sluice-run/sluice/internal/task"
)

// Application is the output of `sluice explain APP`. Users depend on its JSON fields: add new ones, but never change one.
type Application struct {
	Name    string      `json:"name"`
	Cluster string      `json:"cluster"`
	Status  task.Status `json:"status"`
	Objects int         `json:"objects"`
	// File declares the Application. Tree describes the revision that it renders from. Revision is its cluster's pin, if any.
	File     string   `json:"file"`
	Tree     string   `json:"tree"`
	Revision string   `json:"revision,omitempty"`
	Sources  []Source `json:"sources"`
	// Overlays patch the rendered objects, so they override any Helm value.
	Overlays []Overlay `json:"overlays,omitempty"`
	// Errors are the findings that hold the Application.
	Errors []report.Finding `json:"errors"`
}

// HasChart reports whether any source is a Helm chart.
func (a Application) HasChart() bool {
	return slices.ContainsFunc(a.Sources, func(s Source) bool { return s.Type == "helm" })
}

// Overlay is an object that was written in the configuration.
type Overlay struct {
	Object string `json:"object"`
	File   string `json:"file"`
	Line   int    `json:"line"`
}

// OverlayOf returns an overlay's object name and position, without its content.
func OverlayOf(overlay application.Overlay) Overlay {
	var object struct {
		Kind     string
		Metadata struct{ Name string }
	}
	_ = json.Unmarshal(overlay.JSON, &object) // Missing fields stay empty.
	return Overlay{object.Kind + "/" + object.Metadata.Name, overlay.File, overlay.Line}
}

// Source is one source of an Application.
type Source struct {
	Name string `json:"name"`
	Type string `json:"type"`
	// Files lists the files that the source read. It is empty for a Helm chart.
	Files []string `json:"files,omitempty"`

	Layers   []Step    `json:"layers,omitempty"`
	Settings []Setting `json:"values,omitempty"`
	// EnablingValues is set for a chart that renders nothing. It lists the false values that would make it render objects if set to true.
	EnablingValues []Setting `json:"switches,omitempty"`
}

// Step is one entry in the list of a chart's layers of values.
type Step struct {
	Location
	// Skipped is true if the layer is optional and its file doesn't exist.
	Skipped bool `json:"skipped,omitempty"`
}

// MaxTrialRenders limits how often one chart, parent or ApplicationSet is rendered with other values.
const MaxTrialRenders = 200

// EnablingValues sets each false value to true in turn, and returns those for which renders reports that the chart rendered objects.
func (c *Cascade) EnablingValues(ctx context.Context, renders func(helm.Parameter) bool) []Setting {
	falseValues := slices.DeleteFunc(c.Settings(nil), func(s Setting) bool { return s.unmasked != "false" })
	slices.SortStableFunc(falseValues, func(a, b Setting) int { return len(a.path) - len(b.path) })
	escaper := strings.NewReplacer(`\`, `\\`, ".", `\.`, ",", `\,`, "=", `\=`, "[", `\[`)
	return slices.DeleteFunc(falseValues[:min(len(falseValues), MaxTrialRenders)], func(s Setting) bool {
		var steps []string
		for _, key := range s.path {
			steps = append(steps, escaper.Replace(key))
		}
		return ctx.Err() != nil || !renders(helm.Parameter{Name: strings.Join(steps, "."), Value: "true"})
	})
}
