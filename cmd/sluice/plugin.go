package main

import (
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sluice-run/sluice/hcl"
	"github.com/sluice-run/sluice/internal/reuse/cache"
	"github.com/sluice-run/sluice/internal/runner/sidecar"
	"github.com/sluice-run/sluice/internal/task"
)

func pluginCommand(o *options) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "plugin",
		Short: "Serve Argo CD as a config management plugin",
		Long:  "The commands that argocd-cmp-server runs in a source's folder. See docs/plugin.md.",
		Example: `  sluice plugin discover
  sluice plugin generate`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(discoverCommand(o), generateCommand(o))
	return cmd
}

func discoverCommand(o *options) *cobra.Command {
	return &cobra.Command{
		Use:     "discover",
		Short:   "Say whether this folder is Sluice's to render",
		Example: "  sluice plugin discover -C clusters/prod",
		Long:    "Prints the configuration or the fleet that is in this folder or above it. If there is none, prints nothing and exits with 1.",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			env := sidecar.NewEnv(os.Environ())
			project, err := sidecar.Locate(env, o.dir)
			if err != nil {
				return err
			}
			if project.Marks == nil {
				o.say(cmd, "There is no sluice.hcl, no sluice.d/*.hcl and no fleet/ with stack/, here or above.")
				return exitFailed
			}
			// A folder that can't be read is taken, so that generate fails and Argo CD syncs nothing.
			if why, _ := project.Declines(env); why != "" {
				o.say(cmd, "The source has no plugin block, and is left to Argo CD: %s.", why)
				return exitFailed
			}
			_, err = fmt.Fprintln(cmd.OutOrStdout(), strings.Join(project.Marks, "\n"))
			return err
		},
	}
}

func generateCommand(o *options) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "generate [FILE...]",
		Short: "Print the checked manifests that Argo CD asks for",
		Long: `Renders and checks the files that are named, or those of this folder, and prints nothing unless all is well.
Argo CD names files in ARGOCD_ENV_SLUICE_CMP_TEMPLATE_INPUT, or one of the repository's Applications in PARAM_APPLICATION.`,
		Example: `  ARGOCD_APP_NAMESPACE=web sluice plugin generate web.yaml
  PARAM_APPLICATION=ingress-prod-east sluice plugin generate`,
		RunE: func(cmd *cobra.Command, args []string) error {
			env := sidecar.NewEnv(os.Environ())
			folder, err := cache.Default()
			if err != nil {
				return err
			}
			dir, _ := filepath.Abs(o.dir) // Locate reports a failure.
			log, err := sidecar.OpenLog(env, cmd.ErrOrStderr(), folder.Dir, dir, version(), os.Args)
			if err != nil {
				return err
			}
			cmd.SetErr(log)
			err = o.generate(cmd, env, args, log.Level)
			status, said := errors.AsType[exitStatus](err)
			if err != nil && !said {
				complain(cmd, err)
				status = exitNoStartup
			}
			if log.Close(int(status)); status != 0 {
				return status
			}
			return nil
		},
	}
	cmd.Flags().BoolVar(&o.offline, "offline", false, "use no network, and name what can't be had without it")
	cmd.Flags().IntVarP(&o.jobs, "jobs", "j", runtime.GOMAXPROCS(0), "do `N` things at once")
	return cmd
}

// served is the call that a session answers for Argo CD.
type served struct {
	*sidecar.Request
	project *sidecar.Project
	copy    *sidecar.Copy
	inputs  *sidecar.Inputs
}

func (o *options) generate(cmd *cobra.Command, env sidecar.Env, args []string, level slog.Level) (err error) {
	call := &served{}
	if call.Request, err = sidecar.NewRequest(env, args); err != nil {
		return err
	}
	if call.project, err = sidecar.Locate(env, o.dir); err != nil {
		return err
	}
	if call.copy, err = sidecar.OpenCopy(cmd.Context(), call.Request, call.project); err != nil {
		return err
	}
	defer call.copy.Close()
	call.inputs = sidecar.ReadInputs(call.Request, call.project, call.copy.Tree)

	o.served, o.filter, o.runtime = call, call.Filter(), "local"
	o.quiet, o.verbose = o.quiet || level >= slog.LevelError, level <= slog.LevelDebug
	w := &workspace{Checking: true}
	w.Tools.Refusal = env.ToolRefusal()
	for _, file := range call.inputs.Blocks {
		w.OnlyFiles = append(w.OnlyFiles, file.Path)
	}
	return o.withSession(cmd, w, func(s *session) error { return s.answer(level) })
}

// openServed sets a session up on Argo CD's copy of the repository.
func (s *session) openServed() error {
	w := s.workspace
	w.Dir, w.Tree = s.served.project.Dir, s.served.copy.Tree
	if err := s.openRepositories(); err != nil {
		return err
	}
	return s.compile(s.cmd.Context())
}

// amend adds the inputs' blocks to the configuration, and what Argo CD knows.
func (c *served) amend(input *hcl.Input) {
	for _, file := range c.inputs.Blocks {
		if !slices.ContainsFunc(input.Files, func(read hcl.File) bool { return read.Name == file.Path }) {
			input.Files = append(input.Files, hcl.File{Name: file.Path, Text: file.Data})
		}
	}
	if input.Discover["repo_url"] = func() string { return c.copy.URL }; c.KubeVersion != "" {
		input.Vars["kube_version"] = c.KubeVersion
	}
}

// answer prints what the pipeline would publish. Argo CD prunes what is missing, so that is all or nothing.
func (s *session) answer(level slog.Level) error {
	plan, err := s.plan(nil, "hydrate", "check")
	if err != nil {
		return err
	}
	output := s.served.inputs.Output()
	if plan = plan.Instead("output", output); plan == nil {
		return fmt.Errorf("the pipeline %q has no render task", s.pipeline)
	}
	plan.Swap(task.Applications, s.served.inputs.Swap(s.config.Var("kube_version")))
	result, err := s.execute(plan)
	if err != nil {
		return err
	}
	if level == slog.LevelWarn {
		s.terminal().Findings(result)
		err = statusOf(result)
	} else {
		err = s.conclude(result)
	}
	if err != nil {
		return err
	}
	manifests, err := output.Manifests(len(result.Applications))
	if err == nil {
		_, err = s.cmd.OutOrStdout().Write(manifests)
	}
	return err
}
