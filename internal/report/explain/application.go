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

// Application is what `explain APP` says. Its fields are a contract: add, never change.
type Application struct {
	Name    string      `json:"name"`
	Cluster string      `json:"cluster"`
	Status  task.Status `json:"status"`
	Objects int         `json:"objects"`
	// File declares it. Tree describes the revision that it renders from, and Revision is its cluster's pin, if any.
	File     string   `json:"file"`
	Tree     string   `json:"tree"`
	Revision string   `json:"revision,omitempty"`
	Sources  []Source `json:"sources"`
	// Overlays merge over what the Sources give, and so outrank any value.
	Overlays []Overlay `json:"overlays,omitempty"`
	// Errors are why it is held.
	Errors []report.Finding `json:"errors"`
}

// HasChart reports whether a source has values.
func (a Application) HasChart() bool {
	return slices.ContainsFunc(a.Sources, func(s Source) bool { return s.Type == "helm" })
}

// Overlay is an object that was written in the configuration.
type Overlay struct {
	Object string `json:"object"`
	File   string `json:"file"`
	Line   int    `json:"line"`
}

// OverlayOf names an overlay, and leaves out its content.
func OverlayOf(overlay application.Overlay) Overlay {
	var object struct {
		Kind     string
		Metadata struct{ Name string }
	}
	_ = json.Unmarshal(overlay.JSON, &object) // What is missing stays empty.
	return Overlay{object.Kind + "/" + object.Metadata.Name, overlay.File, overlay.Line}
}

// Source is one of an Application's.
type Source struct {
	Name string `json:"name"`
	Type string `json:"type"`
	// Files are what a source that is no chart read.
	Files []string `json:"files,omitempty"`

	Layers   []Step    `json:"layers,omitempty"`
	Settings []Setting `json:"values,omitempty"`
	// Switches are the false values that would each, if true, have an empty chart render something.
	Switches []Setting `json:"switches,omitempty"`
}

// Step is a layer of the cascade.
type Step struct {
	Place
	// Skipped is whether there is no such file.
	Skipped bool `json:"skipped,omitempty"`
}

// mostTrials bounds the renders that are spent on one empty chart.
const mostTrials = 200

// Switches finds them by trial: renders says whether the chart gives objects with one more parameter.
func (c *Cascade) Switches(ctx context.Context, renders func(helm.Parameter) bool) []Setting {
	off := slices.DeleteFunc(c.Settings(nil), func(s Setting) bool { return s.identity != "false" })
	slices.SortStableFunc(off, func(a, b Setting) int { return len(a.path) - len(b.path) })
	escaper := strings.NewReplacer(`\`, `\\`, ".", `\.`, ",", `\,`, "=", `\=`, "[", `\[`)
	return slices.DeleteFunc(off[:min(len(off), mostTrials)], func(s Setting) bool {
		var steps []string
		for _, key := range s.path {
			steps = append(steps, escaper.Replace(key))
		}
		return ctx.Err() != nil || !renders(helm.Parameter{Name: strings.Join(steps, "."), Value: "true"})
	})
}
