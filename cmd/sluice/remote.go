package main

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/runtimes"
	"github.com/sluice-run/sluice/internal/runtimes/dagger"
	"github.com/sluice-run/sluice/internal/runtimes/kubernetes"
)

func (s *session) openKubernetes(ctx context.Context) (runtimes.Runtime, error) {
	options := kubernetes.Options{Image: os.Getenv("SLUICE_IMAGE"), Namespace: os.Getenv("SLUICE_KUBE_NAMESPACE"), Version: version(), Build: build(), Warn: s.warn}
	var err error
	if name := os.Getenv("SLUICE_KUBE_POD"); name != "" {
		options.Patch, err = os.ReadFile(s.path(name))
	}
	if options.Image == "" {
		err = errors.New("set SLUICE_IMAGE to an image of this Sluice, " + version() + ", that the cluster can pull")
	}
	var opened *kubernetes.Runtime
	if err == nil {
		opened, err = kubernetes.New(ctx, options)
	}
	if err != nil {
		return nil, fmt.Errorf("--runtime kubernetes: %w", err)
	}
	s.defaultJobs(kubernetes.DefaultJobs)
	return opened, nil
}

func (s *session) openDagger(ctx context.Context, self string) (runtimes.Runtime, error) {
	options := dagger.Options{Image: os.Getenv("SLUICE_IMAGE"), Executable: self, Version: version(), Root: s.workspace.Dir, Warn: s.warn}
	if repo := s.workspace.Checkout; repo != nil && repo.Root != "" {
		options.Root = repo.Root
	}
	opened, err := dagger.New(ctx, options)
	if err != nil {
		return nil, fmt.Errorf("--runtime dagger: %w", err)
	}
	s.defaultJobs(dagger.DefaultJobs)
	return opened, nil
}

func (s *session) warn(f finding.Finding) { s.ledger.Add(application.ID{}, f) }

func (s *session) defaultJobs(jobs int) {
	if !s.cmd.Flags().Changed("jobs") {
		s.jobs = jobs
	}
}

// podCommand is what a worker's Pod runs. Its image may have no other program.
func podCommand() *cobra.Command {
	pod := &cobra.Command{Use: "pod", Hidden: true}
	pod.AddCommand(
		&cobra.Command{Use: "wait", Args: cobra.NoArgs, Run: func(cmd *cobra.Command, _ []string) { <-cmd.Context().Done() }},
		&cobra.Command{Use: "build", Args: cobra.NoArgs, Run: func(cmd *cobra.Command, _ []string) { fmt.Fprintln(cmd.OutOrStdout(), build()) }},
		&cobra.Command{Use: "install FILE", Args: cobra.ExactArgs(1), RunE: func(_ *cobra.Command, args []string) error { return copySelf(args[0]) }},
	)
	return pod
}

// copySelf streams, since the task's limit on memory may be less than the binary's size.
func copySelf(name string) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	from, err := os.Open(self)
	if err != nil {
		return err
	}
	defer func() { _ = from.Close() }()
	to, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o755)
	if err != nil {
		return err
	}
	_, err = to.ReadFrom(from)
	return errors.Join(err, to.Close())
}

// batchCommand is what a Dagger engine runs.
func batchCommand() *cobra.Command {
	return &cobra.Command{
		Use:    "batch IN OUT",
		Hidden: true,
		Args:   cobra.ExactArgs(2),
		RunE: func(cmd *cobra.Command, args []string) error {
			self, err := os.Executable()
			if err != nil {
				return err
			}
			return dagger.RunBatch(cmd.Context(), args[0], args[1], self, "worker")
		},
	}
}
