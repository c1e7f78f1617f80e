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
	// label is on every container and image that Sluice makes.
	label  = "run.sluice"
	nobody = "65532:65532"
	// mostProcesses counts threads too.
	mostProcesses = 1024
	// addedBinary is where Sluice is put in a task's own image.
	addedBinary = "/.sluice/sluice"
)

// arguments are those of `run` for a worker of c, less its name.
func (r *Runtime) arguments(ctx context.Context, c runtimes.Container, image string) ([]string, error) {
	memory := cmp.Or(c.Memory, worker.DefaultMemory)
	args := []string{
		"--rm", "--interactive", "--label=" + label, "--pull=never", "--no-healthcheck",
		// The output has manifests and may have secrets, so it must not be logged.
		"--log-driver=none",
		// Docker would make a missing workdir, for root alone, and /tmp would then keep that mode.
		"--read-only", "--tmpfs=/tmp:rw,exec,nosuid,nodev,mode=1777", "--workdir=/", "--env=HOME=/tmp",
		"--cap-drop=ALL", "--security-opt=no-new-privileges",
		fmt.Sprint("--memory=", memory), fmt.Sprint("--memory-swap=", memory), fmt.Sprint("--pids-limit=", mostProcesses),
	}
	if r.client.isPodman() {
		// These are as Docker has them. A proxy's address may hold a password.
		args = append(args, "--read-only-tmpfs=false", "--http-proxy=false", "--image-volume=ignore")
	}
	if c.Network && !r.Offline {
		// It then reaches what it would under the local runtime, through the same VPN and DNS.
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
	program, mounts := addedBinary, c.Mounts
	if c.Image == "" {
		program = ownBinary
	} else if r.isMountable {
		mounts = append(slices.Clip(mounts), runtimes.Mount{Source: r.Binary, Target: addedBinary})
	}
	binds, err := r.binds(mounts)
	return slices.Concat(args, user, binds, []string{"--entrypoint=" + program, image, "worker"}), err
}

// user is nobody, but for a task with mounts: that one is who started Sluice, whose files they are.
func (r *Runtime) user(ctx context.Context, mounts []runtimes.Mount) ([]string, error) {
	writes := slices.ContainsFunc(mounts, func(m runtimes.Mount) bool { return m.Writable })
	// Windows has no user ids, and gives -1.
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
				Fix("Correct the mount's source. A relative path starts at the repository's root.")
		}
		fields := []string{"type=bind", "source=" + source, "target=" + m.Target}
		if !m.Writable {
			fields = append(fields, "readonly")
		}
		// Both clients read this as CSV, so a comma in a path stays part of it.
		var line strings.Builder
		if err := csv.NewWriter(&line).WriteAll([][]string{fields}); err != nil {
			return nil, err
		}
		args = append(args, "--mount="+strings.TrimSuffix(line.String(), "\n"))
	}
	if len(args) > 0 {
		// SELinux would deny the mounts, and the only other cure is to relabel the user's files.
		args = append(args, "--security-opt=label=disable")
	}
	return args, nil
}
