package runner

import (
	"cmp"
	"context"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/sluice-run/sluice/hcl"
	"github.com/sluice-run/sluice/internal/base/redact"
	"github.com/sluice-run/sluice/internal/model/source"
	"github.com/sluice-run/sluice/internal/report"
	"github.com/sluice-run/sluice/internal/report/record"
)

// newRecord returns the run record, without the source files and the configuration.
func (s *session) newRecord(result *report.Report) *record.Record {
	r := &record.Record{
		Sluice: BuildID(), Started: s.started.UTC().Truncate(time.Second), Command: strings.TrimPrefix(s.Command, "sluice "), Runtime: s.Runtime,
		Selection: record.Selection{Clusters: s.Filter.Clusters, Applications: s.Filter.Names},
		Outcome:   record.OutcomeOf(result), Images: map[string]string{}, Pins: s.resolvedRevisions(),
	}
	if s.graph != nil {
		r.Pipeline = s.graph.Name
	}
	if !s.Filter.Shard.IsWhole() {
		r.Selection.Shard = s.Filter.Shard.String()
	}
	for _, t := range result.Tasks {
		if t.Image != "" {
			r.Images[t.Name] = t.Image
		}
	}
	if s.config != nil {
		variables := s.config.Overrides()
		r.SetVariables(variables.Values, variables.Sensitive)
		r.Discovered = map[string]string{"repo_url": redact.URLs(s.config.Var("repo_url")), "source_branch": s.config.Var("source_branch")}
		for _, d := range s.charts.Downloads() {
			r.Charts = append(r.Charts, record.Chart{Repository: redact.URLs(d.Repository), Name: d.Name, Version: d.Version, Digest: d.Digest})
		}
	}
	return r
}

// resolvedRevisions returns the commit of every branch and tag that the run read.
func (s *session) resolvedRevisions() (pins []record.Pin) {
	resolved := map[source.Revision]string{}
	if s.repositories != nil {
		for _, r := range s.repositories.Resolutions() {
			resolved[source.Revision{URL: r.URL, Name: r.Revision}] = r.Commit
		}
	}
	maps.Copy(resolved, s.commits.Resolved())
	for revision, commit := range resolved {
		pins = append(pins, record.Pin{URL: revision.URL, Revision: revision.Name, Commit: commit})
	}
	slices.SortFunc(pins, func(a, b record.Pin) int {
		return cmp.Or(cmp.Compare(a.URL, b.URL), cmp.Compare(a.Revision, b.Revision))
	})
	return pins
}

func (s *session) encodeRecord(ctx context.Context, result *report.Report) ([]byte, error) {
	r := s.newRecord(result)
	if s.tree == nil {
		return r.Encode()
	}
	// Write the record even if the run was interrupted.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Minute)
	defer cancel()
	branch := r.Discovered["source_branch"]
	if branch == "" && s.checkout != nil {
		branch = s.checkout.DefaultBranch(ctx)
	}
	var err error
	if r.Source, err = record.Capture(ctx, s.checkout, s.tree, branch); err != nil {
		s.Console.Info("The run record names the commit, but its files could not be included: %v", err)
	}
	// The record lists the configuration files only if `reproduce` can't find them in the source by itself.
	if inTree, _ := configInTree(s.tree.Reader()); len(s.Files) > 0 || len(inTree) == 0 || slices.Contains(r.Source.Untracked, inTree[0].Name) {
		for _, file := range s.configFiles {
			r.Config = append(r.Config, s.recordConfigFile(file, r.Source.Untracked))
		}
	}
	return r.Encode()
}

// recordConfigFile includes the file's text, unless the source has it or it may contain a secret.
func (s *session) recordConfigFile(file hcl.File, untracked []string) record.ConfigFile {
	name, text := filepath.ToSlash(filepath.Clean(file.Name)), string(file.Text)
	if content, err := s.tree.Reader().ReadFile(name); err == nil && string(content.Data) == text && !slices.Contains(untracked, name) {
		return record.ConfigFile{Name: file.Name, InSource: true}
	}
	if record.MayHoldSecret(text) {
		return record.ConfigFile{Name: file.Name}
	}
	return record.ConfigFile{Name: file.Name, Text: cmp.Or(text, "\n")}
}
