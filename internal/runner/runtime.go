package runner

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	goruntime "runtime"
	"runtime/debug"
	"strings"
	"syscall"

	"github.com/sluice-run/sluice/internal/base/suggest"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/remote/git"
	"github.com/sluice-run/sluice/internal/render/helm"
	"github.com/sluice-run/sluice/internal/runtimes"
	"github.com/sluice-run/sluice/internal/runtimes/container"
	"github.com/sluice-run/sluice/internal/runtimes/dagger"
	"github.com/sluice-run/sluice/internal/runtimes/kubernetes"
	"github.com/sluice-run/sluice/internal/runtimes/local"
	"github.com/sluice-run/sluice/internal/runtimes/worker"
	"github.com/sluice-run/sluice/tasks"
)

// RuntimeNames returns the values that --runtime accepts.
func RuntimeNames() []string { return []string{"local", "container", "kubernetes", "dagger"} }

// openRuntime returns the runtime that --runtime names, and its default for --jobs. It never falls back to another runtime.
func (s *session) openRuntime(ctx context.Context) (runtime runtimes.Runtime, jobs int, err error) {
	self, err := os.Executable()
	if err != nil {
		return nil, 0, err
	}
	image, warn := os.Getenv("SLUICE_IMAGE"), func(f finding.Finding) { s.addFindings(f) }
	switch jobs = goruntime.GOMAXPROCS(0); s.Runtime {
	case "local", "":
		if runtime = s.prestarted; runtime == nil {
			runtime = local.New(Version(), self, "worker")
		}
	case "container":
		runtime, err = container.New(ctx, container.Options{
			Command: os.Getenv("SLUICE_CONTAINER_COMMAND"), Image: image, Binary: self, Version: Version(), Root: s.root(), Offline: s.Offline,
		})
	case "kubernetes":
		jobs = kubernetes.DefaultJobs
		runtime, err = s.openKubernetes(ctx, image, warn)
	case "dagger":
		jobs = dagger.DefaultJobs
		runtime, err = dagger.New(ctx, dagger.Options{
			Image: image, Executable: self, Version: Version(), Root: s.root(), Offline: s.Offline, Warn: warn, Info: s.Console.Info,
		})
	default:
		return nil, 0, fmt.Errorf("--runtime %q is not available.%s The runtimes are local, container, kubernetes and dagger", s.Runtime, suggest.Hint(s.Runtime, RuntimeNames()))
	}
	if err != nil {
		return nil, 0, fmt.Errorf("--runtime %s: %w", s.Runtime, err)
	}
	return runtime, jobs, nil
}

func (s *session) openKubernetes(ctx context.Context, image string, warn func(finding.Finding)) (_ runtimes.Runtime, err error) {
	if image == "" {
		return nil, errors.New("set SLUICE_IMAGE to an image of Sluice " + Version() + " that the cluster can pull")
	}
	options := kubernetes.Options{Image: image, Namespace: os.Getenv("SLUICE_KUBE_NAMESPACE"), Version: Version(), Build: BuildID(), Warn: warn}
	if name := os.Getenv("SLUICE_KUBE_POD"); name != "" {
		if options.Patch, err = os.ReadFile(s.path(name)); err != nil {
			return nil, err
		}
	}
	return kubernetes.New(ctx, options)
}

// prestartRuntime starts a local worker while the repository is being read. stop ends it even if it was never used.
func (s *session) prestartRuntime(ctx context.Context) (stop func()) {
	self, err := os.Executable()
	if err != nil || s.Runtime != "local" {
		return func() {}
	}
	runtime := local.New(Version(), self, "worker")
	runtime.Warm(ctx)
	s.prestarted = runtime
	return runtime.Close
}

// ServeWorker makes this process a worker. A run sends it, over stdin, the work that the run must be able to kill.
func ServeWorker(ctx context.Context, stdout io.Writer) error {
	handlers := []worker.Handler{git.Op(), helm.DownloadOp()}
	for _, kind := range tasks.Kinds(tasks.Deps{}) {
		handlers = append(handlers, kind.Ops...)
	}
	// A blocking read would occupy one of Go's processors until the scheduler took it back.
	_ = syscall.SetNonblock(syscall.Stdin, true)
	return worker.Serve(ctx, os.NewFile(uintptr(syscall.Stdin), "stdin"), stdout, Version(), handlers)
}

// CopyExecutable copies this program to a file. It streams, because a task's memory limit may be less than the program's size.
func CopyExecutable(name string) error {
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

// Version returns the module's version, which Go derives from the tag or commit that was built.
func Version() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" && info.Main.Version != "(devel)" {
		return info.Main.Version
	}
	return "devel"
}

// BuildID distinguishes builds that may render differently. The version is enough only for a build of a clean checkout.
func BuildID() string {
	version := Version()
	if version != "devel" && !strings.HasSuffix(version, "+dirty") {
		return version
	}
	if self, err := os.Executable(); err == nil {
		if id, err := runtimes.BuildID(self); err == nil {
			return fmt.Sprintf("%s %.8x", version, sha256.Sum256(id))
		}
	}
	return version
}
