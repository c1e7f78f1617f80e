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

// The commands that talk to origin can run in a task's image. It is shown the repository's git folder,
// with a configuration that has no secret, and is told only how to reach that one remote.

func talksToOrigin(command Command) bool {
	return slices.Contains([]string{"ls-remote", "fetch", "push"}, command.Args[0]) && slices.Contains(command.Args, Origin)
}

// Call is a command for the git of an image.
type Call struct {
	Args, Env []string
	Stdin     []byte
}

// Outcome is how a Call ended. Failure is empty if it succeeded.
type Outcome struct{ Stdout, Stderr, Failure string }

// Op runs a Call.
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

func (r *Repo) execAt(ctx context.Context, place *runtimes.Place, command Command) (string, error) {
	onHost := runtimes.WithPlace(ctx, nil)
	v, err := r.view(onHost)
	if err != nil {
		return "", err
	}
	a, err := r.accessTo(onHost, v, command.Args[0] == "push", place.Container.Secrets)
	if err != nil {
		return "", err
	}
	workers, err := place.Workers(ctx, slices.Concat(v.mounts, a.mounts)...)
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
	// As with git itself, no helper is asked until the server wants a login.
	if strings.Contains(outcome.Stderr, "terminal prompts disabled") && r.addLogin(onHost, a, command.Env) {
		outcome, err = try()
	}
	if err == nil && outcome.Failure != "" {
		err = fmt.Errorf("git %s: %s", command.Args[0], a.mask(cmp.Or(strings.TrimSpace(outcome.Stderr), outcome.Failure)))
	}
	return strings.TrimSuffix(outcome.Stdout, "\n"), err
}

const containedRepo = "/.sluice-git"

// view is what a container sees of a repository.
type view struct {
	mounts []runtimes.Mount
	// users stands in for /etc/passwd.
	users string
}

func (r *Repo) view(ctx context.Context) (*view, error) {
	r.viewing.Lock()
	defer r.viewing.Unlock()
	if r.viewed != nil {
		return r.viewed, nil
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
	v := &view{
		mounts: []runtimes.Mount{{Source: dir, Target: containedRepo, Writable: true}, {Source: config, Target: containedRepo + "/config"}},
		users:  filepath.Join(scratch, "passwd"),
	}
	users := fmt.Appendf(nil, "root:x:0:0::/tmp:/bin/sh\nsluice:x:%d:%d::/tmp:/bin/sh\n", os.Getuid(), os.Getgid())
	counts, err := r.Run(ctx, "-c", "core.quotePath=false", "count-objects", "--verbose")
	if err := cmp.Or(err, r.writeBareConfig(ctx, config), os.WriteFile(v.users, users, 0o600)); err != nil {
		return nil, err
	}
	// A clone made with --reference keeps objects elsewhere.
	for line := range strings.SplitSeq(counts, "\n") {
		if objects, ok := strings.CutPrefix(line, "alternate: "); ok {
			v.mounts = append(v.mounts, runtimes.Mount{Source: objects, Target: objects})
		}
	}
	r.viewed = v
	return v, nil
}

// writeBareConfig copies the settings that say how the repository is stored.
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
