package runner

import (
	"bytes"
	"context"

	"github.com/sluice-run/sluice/internal/report/hide"
	"github.com/sluice-run/sluice/internal/task"
	"github.com/sluice-run/sluice/tasks/render"
)

// toStdout returns the task that prints manifests. What goes to a pipe or a file gets applied, so only a terminal's are masked.
func (s *session) toStdout() task.Task {
	if s.showSecrets || !s.Console.StdoutIsTerminal() {
		return render.ToStream(s.Console.Stdout)
	}
	return taskFunc(func(ctx context.Context, run task.Run) error {
		var stream bytes.Buffer
		if err := render.ToStream(&stream).Run(ctx, run); err != nil {
			return err
		}
		shown, err := hide.Stream(stream.Bytes(), s.secrets)
		if err != nil {
			return err
		}
		if _, err := s.Console.Stdout.Write(shown); err != nil {
			return err
		}
		if !bytes.Equal(shown, stream.Bytes()) {
			s.Console.Info("Secret values are hidden, because the output is a terminal. To see them, add --show-secrets.")
		}
		return nil
	})
}
