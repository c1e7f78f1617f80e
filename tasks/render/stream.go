package render

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"

	"github.com/sluice-run/sluice/internal/base/words"
	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/manifest"
	"github.com/sluice-run/sluice/internal/task"
)

// ToStream returns a task that writes the manifests it receives as one YAML stream, in order of cluster and name.
func ToStream(out io.Writer) task.Task { return stream{out} }

type stream struct{ out io.Writer }

func (s stream) Run(ctx context.Context, run task.Run) error {
	// Applications finish in any order. They are buffered on disk, so that memory use doesn't grow with the fleet.
	// Only those that may hold a secret stay in memory.
	spool, err := os.CreateTemp("", "sluice-render-")
	if err != nil {
		return err
	}
	defer func() { _, _ = spool.Close(), os.Remove(spool.Name()) }()

	sections, held := map[application.ID]io.Reader{}, map[application.ID]bool{}
	var end int64
	err = run.Receive(ctx, func(event task.Event) error {
		if event.Result == nil {
			return nil
		}
		id := event.Result.App.ID()
		sealed, err := event.Result.Seal()
		if err != nil {
			run.Report(id, finding.From(err, ruleFailed))
			run.SetStatus(id, task.Held)
		}
		if held[id] = held[id] || event.Result.Held || err != nil; held[id] {
			return nil
		}
		if mayHoldSecret(*event.Result, sealed.Objects) {
			var text bytes.Buffer
			sections[id] = &text
			return manifest.Write(&text, sealed.Objects)
		}
		size := int64(manifest.Size(sealed.Objects))
		sections[id] = io.NewSectionReader(spool, end, size)
		end += size
		return manifest.Write(spool, sealed.Objects)
	})
	if err != nil {
		return err
	}
	maps.DeleteFunc(sections, func(id application.ID, _ io.Reader) bool { return held[id] })
	for _, id := range slices.SortedFunc(maps.Keys(sections), application.ID.Compare) {
		if _, err := fmt.Fprintf(s.out, "# Application %s, cluster %s\n", id.Name, id.Cluster); err != nil {
			return err
		}
		if _, err := io.Copy(s.out, sections[id]); err != nil {
			return err
		}
	}
	run.Summarize("%s printed", words.Count(len(sections), "Application"))
	return nil
}

// mayHoldSecret counts a result that must not be cached, because it may come from a lookup or a sensitive variable.
func mayHoldSecret(result task.Result, printed []manifest.Object) bool {
	return result.Decryption != nil || result.InputDigest == "" || slices.ContainsFunc(printed, func(o manifest.Object) bool { return o.Kind == "Secret" })
}
