package container

import (
	"cmp"
	"context"
	"encoding/csv"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/runtimes"
	"github.com/sluice-run/sluice/internal/runtimes/worker"
)

const (
	// label marks every container and image that Sluice creates.
	label  = "run.sluice"
	nobody = "65532:65532"
	// maxProcesses counts threads too.
	maxProcesses = 1024
	// taskImageBinary is the path of the Sluice binary when it is added to a task's image.
	taskImageBinary = "/.sluice/sluice"
)

// arguments returns the arguments of `podman run` or `docker run` for a worker of c, except for --name.
func (r *Runtime) arguments(ctx context.Context, c runtimes.Container, image string) ([]string, error) {
	memory := cmp.Or(c.Memory, worker.DefaultMemory)
	args := []string{
		"--rm", "--interactive", "--label=" + label, "--pull=never", "--no-healthcheck",
		// The output contains manifests and may contain secrets, so it must not be logged.
		"--log-driver=none",
		// If the workdir were /tmp, Docker would create it with access for root only, and the tmpfs would keep that mode.
		"--read-only", "--tmpfs=/tmp:rw,exec,nosuid,nodev,mode=1777", "--workdir=/", "--env=HOME=/tmp",
		"--cap-drop=ALL", "--security-opt=no-new-privileges",
		fmt.Sprint("--memory=", memory), fmt.Sprint("--memory-swap=", memory), fmt.Sprint("--pids-limit=", maxProcesses),
	}
	if r.client.isPodman() {
		// These flags match Docker's defaults. Proxy settings are left out because a proxy URL may contain a password.
		args = append(args, "--read-only-tmpfs=false", "--http-proxy=false", "--image-volume=ignore")
	}
	if c.Network && !r.Offline {
		// The worker then reaches the same hosts as under the local runtime, through the same VPN and DNS.
		args = append(args, "--network=host")
	} else {
		args = append(args, "--network=none")
	}
	if c.CPUs > 0 {
		args = append(args, fmt.Sprintf("--cpus=%.3f", c.CPUs))
	}
	for _, name := range slices.Sorted(maps.Keys(c.Env)) {
		args = append(args, "--env="+name+"="+c.Env[name])
	}
	user, err := r.user(ctx, c.Mounts)
	if err != nil {
		return nil, err
	}
	program, mounts := taskImageBinary, c.Mounts
	if c.Image == "" {
		program = sluiceImageBinary
	} else if r.canMountBinary {
		mounts = append(slices.Clip(mounts), runtimes.Mount{Source: r.Binary, Target: taskImageBinary})
	}
	binds, err := r.binds(mounts)
	return slices.Concat(args, user, binds, []string{"--entrypoint=" + program, image, "worker"}), err
}

// user returns the flags that set the container's user: nobody, or for a task with mounts, the user who runs Sluice and owns the files.
func (r *Runtime) user(ctx context.Context, mounts []runtimes.Mount) ([]string, error) {
	writes := slices.ContainsFunc(mounts, func(m runtimes.Mount) bool { return m.Writable })
	// Windows has no user ids, so Getuid returns -1 there.
	if uid := os.Getuid(); len(mounts) == 0 || uid < 0 || uid == 0 && !writes {
		return []string{"--user=" + nobody}, nil
	}
	self := fmt.Sprintf("--user=%d:%d", os.Getuid(), os.Getgid())
	switch isRootless, err := r.client.isRootless(ctx); {
	case err != nil:
		return nil, err
	case !isRootless:
		return []string{self}, nil
	case r.client.isPodman():
		return []string{self, "--userns=keep-id"}, nil
	}
	return []string{"--user=0:0"}, nil
}

func (r *Runtime) binds(mounts []runtimes.Mount) (args []string, err error) {
	for _, m := range mounts {
		source := m.Source
		if !filepath.IsAbs(source) {
			source = filepath.Join(r.Root, source)
		}
		if _, err := os.Stat(source); err != nil {
			return nil, finding.Errorf("container-mount", "%s can't be mounted: %v", m.Source, err).
				Fix("Correct the mount's source. A relative path starts at the repository root.")
		}
		fields := []string{"type=bind", "source=" + source, "target=" + m.Target}
		if !m.Writable {
			fields = append(fields, "readonly")
		}
		// Podman and Docker parse this flag as CSV, so a comma in a path must be quoted.
		var line strings.Builder
		if err := csv.NewWriter(&line).WriteAll([][]string{fields}); err != nil {
			return nil, err
		}
		args = append(args, "--mount="+strings.TrimSuffix(line.String(), "\n"))
	}
	if len(args) > 0 {
		// SELinux would deny access to the mounts. The only alternative is to relabel the user's files.
		args = append(args, "--security-opt=label=disable")
	}
	return args, nil
}
