package main

import (
	"cmp"
	"context"
	"maps"
	"path/filepath"
	"slices"
	"time"

	"github.com/sluice-run/sluice/hcl"
	"github.com/sluice-run/sluice/internal/base/redact"
	"github.com/sluice-run/sluice/internal/model/source"
	"github.com/sluice-run/sluice/internal/report"
	"github.com/sluice-run/sluice/internal/report/record"
)

// describeRun is a record of the run, less its source.
func (s *session) describeRun(result *report.Report) *record.Record {
	w := s.workspace
	r := &record.Record{
		Sluice: build(), Started: s.started.UTC().Truncate(time.Second), Command: s.cmd.Name(), Pipeline: s.pipeline, Runtime: s.runtime,
		Selection: record.Selection{Clusters: s.filter.Clusters, Applications: s.filter.Names},
		Outcome:   record.OutcomeOf(result), Images: map[string]string{}, Pins: s.pins(),
	}
	if !s.filter.Shard.IsWhole() {
		r.Selection.Shard = s.filter.Shard.String()
	}
	if s.config != nil {
		given := s.config.Given()
		r.SetVariables(given.Values, given.Sensitive)
		r.Discovered = map[string]string{"repo_url": redact.URLs(s.config.Var("repo_url")), "source_branch": s.config.Var("source_branch")}
	}
	for _, t := range result.Tasks {
		if t.Image != "" {
			r.Images[t.Name] = t.Image
		}
	}
	if w.Charts != nil {
		for _, d := range w.Charts.Downloads() {
			r.Charts = append(r.Charts, record.Chart{Repository: redact.URLs(d.Repository), Name: d.Name, Version: d.Version, Digest: d.Digest})
		}
	}
	return r
}

func (s *session) pins() (pins []record.Pin) {
	resolved := map[source.Revision]string{}
	if s.workspace.Repositories != nil {
		for _, r := range s.workspace.Repositories.Resolutions() {
			resolved[source.Revision{URL: r.URL, Name: r.Revision}] = r.Commit
		}
	}
	maps.Copy(resolved, s.workspace.Commits.Resolved())
	for revision, commit := range resolved {
		pins = append(pins, record.Pin{URL: revision.URL, Revision: revision.Name, Commit: commit})
	}
	slices.SortFunc(pins, func(a, b record.Pin) int {
		return cmp.Or(cmp.Compare(a.URL, b.URL), cmp.Compare(a.Revision, b.Revision))
	})
	return pins
}

func (s *session) encodeRecord(result *report.Report) ([]byte, error) {
	r, w := s.describeRun(result), s.workspace
	if w.Tree == nil {
		return r.Encode()
	}
	// An interrupted run has a record too.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(s.cmd.Context()), time.Minute)
	defer cancel()
	branch := r.Discovered["source_branch"]
	if branch == "" && w.Checkout != nil {
		branch = w.Checkout.DefaultBranch(ctx)
	}
	var err error
	if r.Source, err = record.Capture(ctx, w.Checkout, w.Tree, branch); err != nil {
		s.say(s.cmd, "The record names the commit, but lacks its files: %v", err)
	}
	own, _ := configInTree(w.Tree.Reader())
	isOwn := len(s.files) == 0 && len(own) > 0 && !slices.Contains(r.Source.Untracked, own[0].Name)
	for i := 0; !isOwn && i < len(s.configRead); i++ {
		r.Config = append(r.Config, s.describeConfig(s.configRead[i], r.Source.Untracked))
	}
	return r.Encode()
}

func (s *session) describeConfig(file hcl.File, untracked []string) record.ConfigFile {
	name, text := filepath.ToSlash(filepath.Clean(file.Name)), string(file.Text)
	if content, err := s.workspace.Tree.Reader().ReadFile(name); err == nil && string(content.Data) == text && !slices.Contains(untracked, name) {
		return record.ConfigFile{Name: file.Name, InSource: true}
	}
	if record.MayHoldSecret(text) {
		return record.ConfigFile{Name: file.Name}
	}
	return record.ConfigFile{Name: file.Name, Text: cmp.Or(text, "\n")}
}

// suggestReproduction tells the reader of a failed CI job what to type.
func (s *session) suggestReproduction(result *report.Report) {
	if _, inCI := ciHost(); !inCI || !result.Failed() || s.isAside || s.replay != nil || !s.workspace.Checking {
		return
	}
	console := s.terminal()
	if s.record != "" && s.record != "-" {
		_, _ = console.Write([]byte("\nTo reproduce this, download the record and run in a clone:\n  sluice reproduce " + shellWord(filepath.Base(s.record)) + "\n"))
	} else if tree := s.workspace.Tree; tree != nil && tree.Commit != "" {
		_, _ = console.Write([]byte("\nTo try this in a clone: sluice check --revision " + tree.Commit + "\nWith --record FILE here, \"sluice reproduce FILE\" would repeat it exactly.\n"))
	}
}
