package runner

import (
	"context"
	"fmt"
	"log/slog"
	"strings"

	"github.com/sluice-run/sluice/internal/check/kube/pulled"
	"github.com/sluice-run/sluice/internal/runner/sidecar"
	"github.com/sluice-run/sluice/internal/task"
)

// PluginDiscover tells Argo CD that Sluice renders a source, by printing the files that show it. Otherwise it returns ErrFailed.
func PluginDiscover(o Options, env sidecar.Env) error {
	project, err := sidecar.Locate(env, o.Dir)
	if err != nil {
		return err
	}
	if project.Markers == nil {
		o.Console.Info("There is no sluice.hcl, no sluice.d/*.hcl and no fleet/ with stack/ in this folder or its parents.")
		return ErrFailed
	}
	// Accept a folder that can't be read, so that generate fails and Argo CD syncs nothing.
	if reason, _ := project.ReasonToDecline(env); reason != "" {
		o.Console.Info("The source has no plugin block, and is left to Argo CD: %s.", reason)
		return ErrFailed
	}
	_, err = fmt.Fprintln(o.Console.Stdout, strings.Join(project.Markers, "\n"))
	return err
}

// PluginGenerate prints the checked manifests that Argo CD asks for.
// It prints all of them or none, because Argo CD prunes whatever is missing.
func PluginGenerate(ctx context.Context, o Options, env sidecar.Env, files []string, level slog.Level) error {
	call, err := sidecar.OpenCall(ctx, env, o.Dir, files)
	if err != nil {
		return err
	}
	defer call.Copy.Close()
	o.Filter, o.Verbose, o.Console.Quiet = call.Request.Filter(), level <= slog.LevelDebug, o.Console.Quiet || level >= slog.LevelError
	return withSession(ctx, o, mode{checking: true, plugin: call}, func(s *session) error {
		output := call.Inputs.Output()
		s.graph.Swap(task.Applications, call.Inputs.Swap(pulled.FromVariables(s.config)))
		result, err := s.execute(ctx, s.graph.InsteadOfPublish("output", output))
		if err != nil {
			return err
		}
		if level == slog.LevelWarn {
			s.Console.Findings(result)
			err = errIfFailed(result)
		} else {
			err = s.reportOutcome(ctx, result)
		}
		if err != nil {
			return err
		}
		manifests, err := output.Manifests(len(result.Applications))
		if err == nil {
			_, err = s.Console.Stdout.Write(manifests)
		}
		return err
	})
}
