// Package git wraps the git program. Running the real program, and not a library, means that the user's
// credential helpers, proxies and signing settings all apply.
package git

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/sluice-run/sluice/internal/base/redact"
	"github.com/sluice-run/sluice/internal/runtimes"
)

// Repo is a repository on this machine. Close it when done.
type Repo struct {
	// Root is the top of the working tree, and is empty for a bare repository.
	Root string

	dir            string
	env            []string
	index, objects string
	scratch        bool
	offline        bool
	blobs          *blobReader
	lfs            *lfsStore

	// fetchMu allows one fetch at a time, because in a shallow clone git fails rather than wait for its lock.
	fetchMu sync.Mutex

	viewMu     sync.Mutex
	cachedView *containerView
	// sshEnv is the part of env that makes ssh use a Secret's key.
	sshEnv []string

	mu       sync.Mutex
	cleanups []func()
}

// ErrNoRepository means that a folder is not inside a repository.
var ErrNoRepository = errors.New("not a git repository")

// ErrOffline is returned when a command needs the network after GoOffline.
var ErrOffline = errors.New("--offline forbids the network")

// Open finds the repository that dir is in.
func Open(ctx context.Context, dir string) (*Repo, error) { return open(ctx, dir, os.Environ()) }

// OpenOther is like Open, for a repository other than the one that Sluice was started in.
func OpenOther(ctx context.Context, dir string) (*Repo, error) {
	return open(ctx, dir, withoutRepositoryVars(os.Environ()))
}

func open(ctx context.Context, dir string, env []string) (*Repo, error) {
	r := newRepo(dir, env)
	// The last option fails in a bare repository, after the others have printed.
	out, err := r.Run(ctx, "rev-parse", "--path-format=absolute", "--git-path", "index", "--git-path", "objects", "--show-toplevel")
	lines := strings.Split(out, "\n")
	if len(lines) < 2 {
		if err != nil && strings.Contains(err.Error(), "not a git repository") {
			return nil, ErrNoRepository
		}
		return nil, err
	}
	if strings.HasPrefix(lines[0], "--path-format") {
		return nil, errors.New("git 2.31 or later is needed")
	}
	r.index, r.objects = lines[0], lines[1]
	if len(lines) > 2 {
		r.Root, r.dir = lines[2], lines[2]
	}
	return r, nil
}

// Init creates a repository with a working tree in dir, which must exist.
func Init(ctx context.Context, dir, branch string) (*Repo, error) {
	r := newRepo(dir, withoutRepositoryVars(os.Environ()))
	r.Root = dir
	_, err := r.Run(ctx, "init", "--quiet", "--initial-branch="+branch)
	return r, err
}

func newRepo(dir string, env []string) *Repo {
	// Optional locks would let a read rewrite the user's index. Replace refs would make clones differ.
	r := &Repo{dir: dir, env: append(env, "LC_ALL=C", "GIT_OPTIONAL_LOCKS=0", "GIT_NO_REPLACE_OBJECTS=1")}
	r.blobs = &blobReader{repo: r}
	r.onClose(r.blobs.close)
	r.lfs = newLFSStore(r)
	return r
}

// withoutRepositoryVars drops the variables that git sets for a hook. They would point git at the hook's repository.
func withoutRepositoryVars(env []string) []string {
	return slices.DeleteFunc(env, func(pair string) bool {
		name, _, _ := strings.Cut(pair, "=")
		return slices.Contains([]string{"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY"}, name)
	})
}

// configEnv returns the variables that add git settings to those in base. The settings are alternating keys and values.
func configEnv(base []string, settings ...string) (env []string) {
	var count int
	for _, pair := range base {
		_, _ = fmt.Sscanf(pair, "GIT_CONFIG_COUNT=%d", &count) // The last one wins, and unset means 0.
	}
	for setting := range slices.Chunk(settings, 2) {
		env = append(env, fmt.Sprintf("GIT_CONFIG_KEY_%d=%s", count, setting[0]), fmt.Sprintf("GIT_CONFIG_VALUE_%d=%s", count, setting[1]))
		count++
	}
	return append(env, fmt.Sprintf("GIT_CONFIG_COUNT=%d", count))
}

func (r *Repo) onClose(cleanup func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.cleanups = append(r.cleanups, cleanup)
}

// Close stops helper processes and deletes temporary files.
func (r *Repo) Close() {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, cleanup := range slices.Backward(r.cleanups) {
		cleanup()
	}
	r.cleanups = nil
}

// Setenv adds environment variables to every later command. It is not safe for concurrent use.
func (r *Repo) Setenv(pairs ...string) { r.env = append(r.env, pairs...) }

// GoOffline makes git refuse every remote except a local folder. It is not safe for concurrent use.
func (r *Repo) GoOffline() {
	r.offline, r.lfs.offline = true, true
	r.Setenv("GIT_ALLOW_PROTOCOL=file")
}

// Command is one call of git.
type Command struct {
	Args  []string
	Env   []string
	Stdin io.Reader
	// Detach lets the command finish even if Sluice's process group is killed. A detached command can't prompt.
	Detach bool
}

// Run runs git and returns its output without the final newline.
func (r *Repo) Run(ctx context.Context, args ...string) (string, error) {
	return r.Exec(ctx, Command{Args: args})
}

// Exec is like Run, with stdin or extra environment variables. It returns the output even with an error.
func (r *Repo) Exec(ctx context.Context, command Command) (string, error) {
	if container := runtimes.NetworkContainerOf(ctx); container != nil && talksToOrigin(command) {
		return r.execInContainer(ctx, container, command)
	}
	var stdout eofBuffer
	var stderr bytes.Buffer
	cmd := r.command(ctx, command)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	err := cmd.Run()
	if exit, ended := errors.AsType[*exec.ExitError](err); ended && !exit.Exited() {
		// Ctrl-C in a terminal reaches git too, and may kill it before ctx is canceled.
		select {
		case <-ctx.Done():
		case <-time.After(time.Second):
		}
	}
	out := strings.TrimSuffix(stdout.text.String(), "\n")
	switch {
	case err == nil:
		return out, nil
	case ctx.Err() != nil:
		return out, context.Cause(ctx)
	case errors.Is(err, exec.ErrWaitDelay) && stdout.ended:
		// git succeeded, but left a process such as an SSH master holding its stderr open.
		return out, nil
	case r.offline && strings.Contains(stderr.String(), "fatal: transport '"):
		return out, ErrOffline
	case stderr.Len() == 0:
		return out, fmt.Errorf("git %s: %w", command.Args[0], err)
	}
	return out, fmt.Errorf("git %s: %s", command.Args[0], oneLine(stderr.String()))
}

// basicLogin is the form in which git sends the credentials of a URL, and in which a server's error may quote them.
var basicLogin = regexp.MustCompile(`\bBasic [A-Za-z0-9+/]{16,}=*`)

// oneLine returns git's output as one line, without credentials.
func oneLine(output string) string {
	return basicLogin.ReplaceAllString(redact.URLs(strings.Join(strings.Fields(output), " ")), "Basic "+redact.Mask)
}

// eofBuffer is a buffer that records whether its pipe was read to the end.
type eofBuffer struct {
	text  bytes.Buffer
	ended bool
}

func (w *eofBuffer) Write(text []byte) (int, error) { return w.text.Write(text) }

func (w *eofBuffer) ReadFrom(pipe io.Reader) (int64, error) {
	size, err := w.text.ReadFrom(pipe)
	w.ended = err == nil
	return size, err
}

func (r *Repo) command(ctx context.Context, command Command) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "git", command.Args...)
	cmd.Dir, cmd.Env, cmd.Stdin = r.dir, slices.Concat(r.env, command.Env), command.Stdin
	// On an interrupt, git removes its lock files. It is killed only if it doesn't exit in time.
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }
	cmd.WaitDelay = time.Second
	if command.Detach {
		cmd.SysProcAttr = detached()
	}
	return cmd
}
