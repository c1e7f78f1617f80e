package main

import (
	"fmt"
	"os"
	"strings"

	"github.com/sluice-run/sluice/internal/reuse"
	"github.com/sluice-run/sluice/internal/runtimes"
	"github.com/sluice-run/sluice/internal/task"
	"github.com/sluice-run/sluice/pipelines"
	"github.com/sluice-run/sluice/tasks/publish"
)

// openMemory lets a plan build on earlier runs: by way of its branch if it publishes,
// and otherwise of the cache folder. The function that it returns ends that.
func (s *session) openMemory(plan *pipelines.Graph, runtime runtimes.Runtime) (closeMemory func()) {
	w := s.workspace
	folder := reuse.FolderBackend{Folder: w.Cache, Checkout: fmt.Sprint(w.Dir, w.Checking)}
	if w.Checkout != nil && w.Checkout.Root != "" {
		folder.Checkout = fmt.Sprint(w.Checkout.Root, w.Checking)
	}
	if s.served != nil {
		// Argo CD makes a new folder for each call.
		folder.Checkout = s.served.Asker()
	}
	options := reuse.Options{Build: build(), Folder: w.Cache, NoCache: s.noCache, Filter: w.Filter}
	if !s.ledger.Lenient {
		options.Waivers = w.Waivers.Digest()
	}
	if publications := plan.Tasks(task.Publication); len(publications) > 0 {
		options.Backend = publish.Shelf(plan.Reaching(s.cmd.Context(), runtime, publications[0]), publications[0])
	} else if s.shelf != nil {
		options.Backend, options.KeepObjects = func() reuse.Backend { return s.shelf }, true
	} else {
		options.Backend, options.KeepObjects = func() reuse.Backend { return folder }, true
	}
	w.Results.Open(options)
	w.Charts.Engine, w.Charts.Credentials, w.Charts.Offline = w.Helm, w.Repositories.Credentials, w.Offline
	w.Charts.Vendor, w.Charts.Lock = s.chartVendor, s.vendored.Digest()
	if s.replay != nil {
		w.Charts.Vendor = s.replay.Hold(w.Charts.Vendor)
	}
	w.Repositories.From = plan.Fetching(runtime)
	w.Charts.ReachFrom(s.cmd.Context(), w.Repositories.From)
	go w.Results.Backend()
	return func() {
		// Its git must have ended before the repository is closed.
		w.Results.Backend()
		if options.KeepObjects && s.shelf == nil {
			folder.Save(&w.Results)
		}
		w.Cache.Tidy()
	}
}

// build tells apart builds that may give different results. Only a clean one is known by its version.
func build() string {
	name := version()
	if name != "devel" && !strings.HasSuffix(name, "+dirty") {
		return name
	}
	if self, err := os.Executable(); err == nil {
		if info, err := os.Stat(self); err == nil {
			return fmt.Sprint(name, " ", info.Size())
		}
	}
	return name
}
