package main

import (
	"context"
	"fmt"
	"os"

	"github.com/sluice-run/sluice/internal/base/suggest"
	"github.com/sluice-run/sluice/internal/runtimes"
	"github.com/sluice-run/sluice/internal/runtimes/container"
	"github.com/sluice-run/sluice/internal/runtimes/local"
)

var runtimeNames = []string{"local", "container", "kubernetes", "dagger"}

// openRuntime returns the runtime that --runtime names. One that can't be had is an error: there is no fall-back.
func (s *session) openRuntime(ctx context.Context) (runtimes.Runtime, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	switch s.runtime {
	case "local", "":
		if warmed := s.warmed; warmed != nil {
			s.warmed = nil
			return warmed, nil
		}
		return local.New(version(), self, "worker"), nil
	case "kubernetes":
		return s.openKubernetes(ctx)
	case "dagger":
		return s.openDagger(ctx, self)
	case "container":
		return s.openContainers(ctx, self)
	}
	return nil, fmt.Errorf("--runtime %q is not available.%s The runtimes are local, container, kubernetes and dagger", s.runtime, suggest.Hint(s.runtime, runtimeNames))
}

// warmRuntime has a local worker start while the repository is being read. The function that it returns stops one that wasn't used.
func (s *session) warmRuntime() (stop func()) {
	self, err := os.Executable()
	if err != nil || s.runtime != "local" || s.cmd.Flags().Lookup("runtime") == nil {
		return func() {}
	}
	runtime := local.New(version(), self, "worker")
	runtime.Warm(s.cmd.Context())
	s.warmed = runtime
	return runtime.Close
}

func (s *session) openContainers(ctx context.Context, self string) (runtimes.Runtime, error) {
	w := s.workspace
	options := container.Options{
		Command: os.Getenv("SLUICE_CONTAINER_COMMAND"), Image: os.Getenv("SLUICE_IMAGE"),
		Binary: self, Version: version(), Root: w.Dir, Offline: w.Offline,
	}
	if w.Checkout != nil && w.Checkout.Root != "" {
		options.Root = w.Checkout.Root
	}
	runtime, err := container.New(ctx, options)
	if err != nil {
		return nil, fmt.Errorf("--runtime container: %w", err)
	}
	return runtime, nil
}
