package render

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"

	"github.com/sluice-run/sluice/internal/base/redact"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/source"
	"github.com/sluice-run/sluice/internal/render/helm"
	"github.com/sluice-run/sluice/internal/reuse"
	"github.com/sluice-run/sluice/internal/runtimes/filerequest"
	"github.com/sluice-run/sluice/internal/runtimes/worker"
)

// mostRounds stops files that name ever more files, as remote bases could.
const mostRounds = 1000

// dialogue answers a worker's Questions about one source.
//
// The same Answers bring the same Questions. So those of an earlier run, answered anew,
// give the digest of that run's result exactly if it still holds, and nothing is parsed.
type dialogue struct {
	*located
	// subject identifies the request, apart from the Answers.
	subject string
	asked   []filerequest.Question
	answers filerequest.Answers
	// files is nil if only the Answers are wanted.
	files    worker.Files
	warnings []finding.Finding
	charts   []*helm.Package
}

func (s *located) dialogue(subject string, files worker.Files) *dialogue {
	return &dialogue{located: s, subject: subject, answers: filerequest.Answers{}, files: files}
}

func (d *dialogue) noteKey() string {
	return reuse.Digest("questions", d.tree.Pin, d.subject, fmt.Sprint(d.submodules.mounted))
}

// recall returns the identity that the last run's Questions have now, or nil.
func (d *dialogue) recall(ctx context.Context) *identity {
	questions, ok := reuse.Get[[]filerequest.Question](d.deps.Cache, reuse.Shared(d.noteKey()))
	// A question that fails may no longer be asked.
	if !ok || d.answerAll(ctx, questions) != nil {
		return nil
	}
	return d.identity()
}

// converse calls round until it has no more Questions.
func (d *dialogue) converse(ctx context.Context, round func(filerequest.Answers, worker.Files) ([]filerequest.Question, error)) error {
	for range mostRounds {
		// A call that has timed out may still be reading its own.
		questions, err := round(maps.Clone(d.answers), maps.Clone(d.files))
		if err != nil {
			return err
		}
		if len(questions) == 0 {
			// Notes are published.
			if !slices.ContainsFunc(d.asked, func(q filerequest.Question) bool { return redact.URLs(q.URL) != q.URL }) {
				reuse.Put(d.deps.Cache, reuse.Shared(d.noteKey()), d.asked)
			}
			return nil
		}
		if err := d.answerAll(ctx, questions); err != nil {
			return err
		}
	}
	return fmt.Errorf("the files of %s name one another more than %d deep", d.dir, mostRounds)
}

func (d *dialogue) identity() *identity {
	id, parts := &identity{}, []string{d.subject}
	for _, q := range d.asked {
		answer := d.answers[q]
		// The ID of a chart covers its values.
		answer.Values = ""
		if parts = append(parts, fmt.Sprintf("%#v %#v", q, answer)); answer.ID != "" {
			id.add(describeQuestion(q), answer.ID)
		}
	}
	id.digest = reuse.Digest(parts)
	return id
}

func describeQuestion(q filerequest.Question) string {
	if q.URL == "" || q.Path == "" {
		return q.Path + redact.URLs(q.URL)
	}
	return redact.URLs(q.URL) + "//" + q.Path
}

func (d *dialogue) answerAll(ctx context.Context, questions []filerequest.Question) error {
	for _, q := range questions {
		answer, err := d.answer(ctx, q)
		if err != nil {
			return err
		}
		d.asked, d.answers[q] = append(d.asked, q), answer
	}
	return nil
}

func (d *dialogue) answer(ctx context.Context, q filerequest.Question) (answer filerequest.Answer, err error) {
	switch q.About {
	case filerequest.Download:
		content, err := d.download(ctx, q.URL)
		return filerequest.Answer{ID: d.hand(content)}, err
	case filerequest.RemoteChart:
		s := &located{job: d.job}
		if err := s.resolveChart(ctx, helm.Remote{Repository: q.URL, Name: q.Path, Version: q.Revision}); err != nil {
			return answer, err
		}
		return d.answerChart(ctx, &chart{located: s})
	}
	tree, reader := d.tree, d.reader
	if q.URL != "" {
		if tree, err = d.treeOf(ctx, q.URL, q.Revision); err != nil {
			return answer, err
		}
		if tree, err = d.filesOf(ctx, tree); err != nil {
			return answer, err
		}
		if tree != d.tree {
			reader = d.readerOf(tree)
		}
	}
	if q.About == filerequest.Chart {
		return d.answerChart(ctx, &chart{located: &located{job: d.job, tree: tree, dir: q.Path}})
	}
	return d.answerPath(reader, q.Path)
}

func (d *dialogue) hand(content []byte) (id string) {
	if d.files == nil {
		return worker.Files{}.Add(content)
	}
	return d.files.Add(content)
}

func (d *dialogue) answerPath(reader *source.Reader, name string) (filerequest.Answer, error) {
	entry, err := reader.Stat(name)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return filerequest.Answer{Absent: true}, nil
	case err != nil:
		return filerequest.Answer{Unreadable: finding.From(err, ruleFailed).Message}, nil
	case entry.Kind != source.Dir && d.files != nil:
		content, err := reader.ReadFile(name)
		if err != nil {
			return filerequest.Answer{}, err
		}
		d.files[entry.ID] = content.Data
	}
	return filerequest.Answer{IsDir: entry.Kind == source.Dir, Path: entry.Path, ID: entry.ID}, nil
}

func (d *dialogue) answerChart(ctx context.Context, c *chart) (filerequest.Answer, error) {
	if id, known := c.known(); known && d.files == nil {
		return filerequest.Answer{ID: id}, nil
	}
	if err := c.pack(ctx); err != nil {
		return filerequest.Answer{}, err
	}
	if d.files != nil {
		d.files[c.packed.ID] = c.packed.Data
	}
	d.warnings, d.charts = append(d.warnings, c.packed.Warnings...), append(d.charts, c.packed)
	return filerequest.Answer{ID: c.packed.ID, Values: d.hand(c.packed.Unpacked["values.yaml"])}, nil
}
