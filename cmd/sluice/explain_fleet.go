package main

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"sync"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/sluice-run/sluice/internal/base/keypath"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/source"
	"github.com/sluice-run/sluice/internal/report/explain"
	"github.com/sluice-run/sluice/internal/task"
	"github.com/sluice-run/sluice/tasks/render"
)

// inspection is the task that hands each Application's Origin to look, several at once.
type inspection struct {
	session *session
	look    func(task.Result, *render.Origin) error
}

func (i inspection) Run(ctx context.Context, run task.Run) error {
	var group errgroup.Group
	group.SetLimit(run.Jobs())
	err := eachApplication(ctx, run, func(item task.Result) {
		group.Go(func() error {
			origin, err := inspect(ctx, i.session, run, item)
			if err == nil {
				err = i.look(item, origin)
			}
			if err != nil {
				// An answer that leaves it out must say so.
				f := finding.From(err, "render-failed")
				f.Final = true
				run.Report(item.App.ID(), f)
			}
			return nil
		})
	})
	return errors.Join(err, group.Wait())
}

// askFleet calls answer even if some Applications could not be looked at.
func (q *question) askFleet(s *session, look func(task.Result, *render.Origin) error, answer func() error) error {
	result, err := s.listInto(q.pipelineArgs(), inspection{s, look})
	if err != nil {
		return err
	}
	if result.Complete() {
		err = answer()
	}
	s.terminal().Findings(result)
	if err != nil {
		complain(s.cmd, err)
		return exitFailed
	}
	return statusOf(result)
}

func (q *question) survey(cmd *cobra.Command) error {
	return q.withSession(cmd, &workspace{Listing: true}, func(s *session) error {
		var mu sync.Mutex
		var survey explain.Survey
		look := func(item task.Result, origin *render.Origin) error {
			for _, chart := range origin.Sources {
				if chart.Type != "helm" {
					continue
				}
				cascade, _, err := q.cascadeOf(s, item, chart)
				if err != nil {
					return err
				}
				cascade.Veil = q.veil(s)
				settings := cascade.Settings(q.key)
				mu.Lock()
				survey.Add(item.App.ID(), chart.Source.Name(), settings)
				mu.Unlock()
			}
			return nil
		}
		return q.askFleet(s, look, func() error {
			spreads := survey.Spreads()
			if q.format == "json" {
				return writeJSON(cmd.OutOrStdout(), struct {
					Version int              `json:"version"`
					Keys    []explain.Spread `json:"keys"`
				}{1, spreads})
			}
			if q.text(s).Spreads(spreads); len(spreads) == 0 {
				return fmt.Errorf("no Application has the key %s", keypath.Format(q.key))
			}
			return nil
		})
	})
}

func (q *question) findReaders(cmd *cobra.Command) error {
	return q.withSession(cmd, &workspace{Listing: true}, func(s *session) error {
		name, err := s.inRepository(q.reads)
		if err != nil {
			return err
		}
		var mu sync.Mutex
		readers := []explain.Reader{}
		look := func(item task.Result, origin *render.Origin) error {
			found := readersOf(name, item, origin)
			mu.Lock()
			defer mu.Unlock()
			readers = append(readers, found...)
			return nil
		}
		return q.askFleet(s, look, func() error {
			if explain.SortReaders(readers); q.format == "text" {
				q.text(s).Readers(name, readers)
				return nil
			}
			return writeJSON(cmd.OutOrStdout(), struct {
				Version      int              `json:"version"`
				Applications []explain.Reader `json:"applications"`
			}{1, readers})
		})
	})
}

// inRepository turns a path from the command line into one from the repository's root.
func (s *session) inRepository(name string) (string, error) {
	w := s.workspace
	root, dir := w.Dir, w.Dir
	if w.Checkout != nil && w.Checkout.Root != "" {
		// Git gives the root with its links resolved.
		root = w.Checkout.Root
		dir, _ = filepath.EvalSymlinks(dir)
	}
	relative, err := filepath.Rel(root, from(dir, name))
	if err != nil || name == "" || !filepath.IsLocal(relative) {
		return "", fmt.Errorf("%q is not a path in the repository", name)
	}
	return filepath.ToSlash(relative), nil
}

// readersOf has a row for each revision in which item reads name, or something below it.
func readersOf(name string, item task.Result, origin *render.Origin) (readers []explain.Reader) {
	covers := func(path string) bool { return name == "." || path == name || strings.HasPrefix(path, name+"/") }
	isThere := map[string]bool{}
	for tree, reads := range origin.Reads {
		reader := tree.Reader()
		for path, answer := range reads {
			if entry, _ := reader.Stat(path); tree.URL == "" && (covers(path) || entry.Path != "" && answer != source.Absent && covers(entry.Path)) {
				isThere[tree.Pin] = isThere[tree.Pin] || answer != source.Absent
			}
		}
	}
	declaring := []string{item.App.File, item.App.Cluster.File}
	for _, overlay := range item.App.Overlays {
		declaring = append(declaring, overlay.File)
	}
	for _, s := range item.App.Sources {
		if s.Helm == nil || s.Helm.Provenance == nil {
			continue
		}
		for _, written := range s.Helm.Provenance.Defaults {
			file, _ := written.Position()
			declaring = append(declaring, file)
		}
		// The declared task reads these for the chart.
		for _, layer := range s.Helm.Provenance.Layers {
			if _, err := item.Tree.Reader().Stat(layer.Path); covers(layer.Path) {
				isThere[item.Tree.Pin] = isThere[item.Tree.Pin] || err == nil
			}
		}
	}
	for _, file := range declaring {
		if file != "" && covers(file) {
			isThere[""] = true
		}
	}
	for revision, exists := range isThere {
		readers = append(readers, explain.Reader{Ref: explain.Ref{Name: item.App.Name, Cluster: item.App.Cluster.Name}, Revision: revision, Absent: !exists})
	}
	return readers
}
