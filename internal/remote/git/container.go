package git

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sluice-run/sluice/internal/runtimes"
	"github.com/sluice-run/sluice/internal/runtimes/worker"
)

// Commands that talk to origin can run in a task's image. The container gets the repository's git folder,
// a config without secrets, and only the settings that it needs to reach that one remote.

func talksToOrigin(command Command) bool {
	return slices.Contains([]string{"ls-remote", "fetch", "push"}, command.Args[0]) && slices.Contains(command.Args, Origin)
}

// Call is a git command to run in a container.
type Call struct {
	Args, Env []string
	Stdin     []byte
}

// Outcome is the result of a Call. Failure is empty if it succeeded.
type Outcome struct{ Stdout, Stderr, Failure string }

// Op returns the worker operation that runs a Call.
func Op() *worker.Op[Call, Outcome] {
	return worker.NewOp("git", func(ctx context.Context, call Call, _ worker.Files) (Outcome, error) {
		var stdout, stderr strings.Builder
		cmd := (&Repo{env: os.Environ()}).command(ctx, Command{Args: call.Args, Env: call.Env, Stdin: bytes.NewReader(call.Stdin)})
		cmd.Stdout, cmd.Stderr = &stdout, &stderr
		err := cmd.Run()
		outcome := Outcome{Stdout: stdout.String(), Stderr: stderr.String()}
		if errors.Is(err, exec.ErrNotFound) {
			outcome.Failure = "the task's image has no git; name one that has, or none to use this machine's"
		} else if err != nil && !errors.Is(err, exec.ErrWaitDelay) {
			outcome.Failure = err.Error()
		}
		return outcome, nil
	})
}

func (r *Repo) execInContainer(ctx context.Context, container *runtimes.NetworkContainer, command Command) (string, error) {
	onHost := runtimes.WithNetworkContainer(ctx, nil)
	v, err := r.containerView(onHost)
	if err != nil {
		return "", err
	}
	a, err := r.accessTo(onHost, v, command.Args[0] == "push", container.Container.Secrets)
	if err != nil {
		return "", err
	}
	workers, err := container.Workers(ctx, slices.Concat(v.mounts, a.mounts)...)
	if err != nil {
		return "", err
	}
	var stdin []byte
	if command.Stdin != nil {
		if stdin, err = io.ReadAll(command.Stdin); err != nil {
			return "", err
		}
	}
	try := func() (Outcome, error) {
		return Op().Call(ctx, workers, Call{command.Args, slices.Concat(a.environment(), command.Env), stdin}, nil)
	}
	outcome, err := try()
	// Like git itself, ask the credential helpers only after the server has demanded a login.
	if strings.Contains(outcome.Stderr, "terminal prompts disabled") && r.addLogin(onHost, a, command.Env) {
		outcome, err = try()
	}
	if err == nil && outcome.Failure != "" {
		err = fmt.Errorf("git %s: %s", command.Args[0], a.mask(cmp.Or(strings.TrimSpace(outcome.Stderr), outcome.Failure)))
	}
	return strings.TrimSuffix(outcome.Stdout, "\n"), err
}

const containerGitDir = "/.sluice-git"

// containerView is the part of a repository that is mounted into a container.
type containerView struct {
	mounts []runtimes.Mount
	// passwd is the path of a file to mount as /etc/passwd.
	passwd string
}

func (r *Repo) containerView(ctx context.Context) (*containerView, error) {
	r.viewMu.Lock()
	defer r.viewMu.Unlock()
	if r.cachedView != nil {
		return r.cachedView, nil
	}
	dir, err := r.Run(ctx, "rev-parse", "--path-format=absolute", "--git-common-dir")
	if err != nil {
		return nil, err
	}
	scratch, err := os.MkdirTemp("", "sluice-git-")
	if err != nil {
		return nil, err
	}
	r.onClose(func() { _ = os.RemoveAll(scratch) })
	config := filepath.Join(scratch, "config")
	v := &containerView{
		mounts: []runtimes.Mount{{Source: dir, Target: containerGitDir, Writable: true}, {Source: config, Target: containerGitDir + "/config"}},
		passwd: filepath.Join(scratch, "passwd"),
	}
	passwd := fmt.Appendf(nil, "root:x:0:0::/tmp:/bin/sh\nsluice:x:%d:%d::/tmp:/bin/sh\n", os.Getuid(), os.Getgid())
	counts, err := r.Run(ctx, "-c", "core.quotePath=false", "count-objects", "--verbose")
	if err := cmp.Or(err, r.writeBareConfig(ctx, config), os.WriteFile(v.passwd, passwd, 0o600)); err != nil {
		return nil, err
	}
	// A clone made with --reference keeps objects elsewhere.
	for line := range strings.SplitSeq(counts, "\n") {
		if objects, ok := strings.CutPrefix(line, "alternate: "); ok {
			v.mounts = append(v.mounts, runtimes.Mount{Source: objects, Target: objects})
		}
	}
	r.cachedView = v
	return v, nil
}

// writeBareConfig writes a config file with only the settings that describe the repository's storage format.
func (r *Repo) writeBareConfig(ctx context.Context, file string) error {
	const needed = `^(core\.(repositoryformatversion|sharedrepository)|extensions\..*|remote\.origin\.(fetch|promisor|partialclonefilter))$`
	settings, err := r.Run(ctx, "config", "--local", "--get-regexp", needed)
	for setting := range strings.SplitSeq(settings+"\ncore.bare true\ncore.hooksPath /dev/null", "\n") {
		if key, value, _ := strings.Cut(setting, " "); err == nil {
			_, err = r.Run(ctx, "config", "--file", file, "--add", key, value)
		}
	}
	return err
}
