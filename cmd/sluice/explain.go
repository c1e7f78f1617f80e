package main

import (
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/sluice-run/sluice/internal/base/keypath"
	"github.com/sluice-run/sluice/internal/render/helm"
	"github.com/sluice-run/sluice/internal/report/explain"
)

// question is one `sluice explain`.
type question struct {
	*options
	differs, reads, format, pipeline string
	showSecrets                      bool

	key    []string
	charts *helm.Renderer
}

func explainCommand(o *options) *cobra.Command {
	q := &question{options: o}
	cmd := &cobra.Command{
		Use:   "explain APP [KEY]",
		Short: "Show where an Application's values come from",
		Long: `Shows an Application's values as Helm saw them, with the file and line that set each and what that overrode,
the layers that were skipped, and why it is empty or held. --differs and --reads ask about the whole fleet.`,
		Example: `  sluice explain web-prod-east
  sluice explain web-prod-east image.tag
  sluice explain --differs image.tag --app 'web-*'
  sluice explain --reads values/environments/prod.yaml`,
		Args:              cobra.MaximumNArgs(2),
		ValidArgsFunction: o.completeFirst(o.completeApplications),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			defer muteLibraries(cmd)()
			asksFleet := cmd.Flags().Changed("differs") || cmd.Flags().Changed("reads")
			switch q.charts = helm.NewRenderer(); {
			case q.format != "text" && q.format != "json":
				return fmt.Errorf("--format %q is not text or json", q.format)
			case asksFleet && len(args) > 0:
				return errors.New("--differs and --reads ask about the fleet; narrow it with --app or --cluster")
			case cmd.Flags().Changed("reads"):
				return q.findReaders(cmd)
			case asksFleet:
				if q.key, err = keypath.Parse(q.differs); err != nil {
					return err
				}
				return q.survey(cmd)
			case len(args) == 0 || cmd.Flags().Changed("app"):
				return errors.New("name one Application, as in \"sluice explain APP\"; \"sluice list\" shows their names")
			case len(args) == 2:
				if q.key, err = keypath.Parse(args[1]); err != nil {
					return err
				}
			}
			return q.explainApplication(cmd, args[0])
		},
	}
	o.addPipelineFlags(cmd)
	flags := cmd.Flags()
	flags.StringVar(&q.differs, "differs", "", "show the values that `KEY` has across the fleet")
	flags.StringVar(&q.reads, "reads", "", "list the Applications that read `PATH`, a file or a folder")
	flags.StringVar(&q.format, "format", "text", "text or json")
	flags.StringVar(&q.pipeline, "pipeline", "", "use the pipeline `NAME`")
	flags.BoolVar(&q.showSecrets, "show-secrets", false, "show the values that look like secrets")
	flags.BoolVarP(&o.verbose, "verbose", "v", false, "cut nothing short")
	cmd.MarkFlagsMutuallyExclusive("differs", "reads")
	return cmd
}

// muteLibraries leaves stderr to cmd alone. Kustomize, which is run in this process to learn what it reads, prints its advice there.
func muteLibraries(cmd *cobra.Command) (restore func()) {
	null, err := os.OpenFile(os.DevNull, os.O_WRONLY, 0)
	if err != nil {
		return func() {}
	}
	cmd.Root().SetErr(cmd.ErrOrStderr())
	stderr := os.Stderr
	os.Stderr = null
	return func() {
		os.Stderr = stderr
		_ = null.Close()
	}
}

func (q *question) pipelineArgs() []string {
	if q.pipeline == "" {
		return nil
	}
	return []string{q.pipeline}
}

func (q *question) text(s *session) explain.Text {
	return explain.Text{Terminal: terminalOn(s.cmd.OutOrStdout()), Whole: q.verbose}
}

func (q *question) veil(s *session) explain.Veil {
	return explain.Veil{Known: s.ledger.Secrets, Lifted: q.showSecrets}
}
