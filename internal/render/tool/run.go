// Package tool runs external programs for exec tasks and plugins. Each run gets a private folder
// with only its declared inputs, and a clean environment, so that its output can be cached.
package tool

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/sluice-run/sluice/internal/base/redact"
	"github.com/sluice-run/sluice/internal/runtimes/worker"
)

// Request is one run of a program.
type Request struct {
	// Init is optional, and runs before Command in the same folder. Its output is only logged.
	Init, Command []string
	// Files are written to a new folder. Dir is the working directory, relative to that folder.
	Files []File
	Dir   string
	Stdin []byte
	// InlineFiles are more files, by path. They are sent with the Request, because no other Request needs them.
	InlineFiles map[string][]byte

	Env, Secrets map[string]string
	// InheritEnv passes on the worker's environment. It is set if the worker runs in the task's own image.
	InheritEnv bool

	// Stdout is true if Command's stdout is returned in the Result. Otherwise it is logged.
	Stdout bool
	// Outputs are the files and folders to return in the Result.
	Outputs []string
}

// File is an input file. ID is the key of its content in the worker.Files that are sent with the Request.
type File struct {
	Path, ID   string
	Executable bool
}

// Result is the outcome of a Request.
type Result struct {
	// Program is the last one that was started, and Status its exit status.
	Program string
	Status  int
	// Failure is set if the program could not start, was killed, or wrote output that can't be read.
	Failure string

	Stdout []byte
	// Files has the outputs that exist, by path.
	Files map[string][]byte
	// Log is the end of stderr, and of any stdout that isn't returned, with secrets masked.
	Log string
	// WorkDir is the temporary folder that had the input files.
	WorkDir string
}

func run(ctx context.Context, request Request, files worker.Files) (Result, error) {
	d, err := newTempDir()
	if err != nil {
		return Result{}, err
	}
	defer d.remove()
	result := Result{Program: request.Command[0], WorkDir: d.work}
	log := &tailBuffer{}
	if err = d.writeInputs(request, files); err == nil {
		err = d.execute(ctx, request, log, &result)
	}
	if ctx.Err() != nil {
		return Result{}, context.Cause(ctx)
	}
	if err == nil {
		result.Files, err = d.readOutputs(request.Outputs)
	}
	secrets := redact.NewValues(slices.Collect(maps.Values(request.Secrets))...)
	// The folder's name is random, so it would stop equal findings from being merged in the report.
	clean := func(text string) string { return TrimWorkDir(secrets.Hide(text), d.work) }
	if result.Log = clean(log.String()); err != nil {
		result.Failure, result.Stdout = clean(err.Error()), nil
	}
	return result, nil
}

// TrimWorkDir makes the paths in text relative to a Result's WorkDir.
func TrimWorkDir(text, workDir string) string {
	slashed := filepath.ToSlash(workDir)
	return strings.NewReplacer("file://"+slashed+"/", "", workDir+string(filepath.Separator), "", slashed+"/", "", workDir, ".").Replace(text)
}

func (d *tempDir) execute(ctx context.Context, request Request, log *tailBuffer, result *Result) (err error) {
	if len(request.Init) > 0 {
		result.Program = request.Init[0]
		if result.Status, err = d.runCommand(d.command(ctx, request, request.Init, log)); err != nil || result.Status != 0 {
			return err
		}
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	stdout := &limitedBuffer{overflow: stop}
	cmd := d.command(ctx, request, request.Command, log)
	if request.Stdout {
		cmd.Stdout = stdout
	}
	cmd.Stdin = bytes.NewReader(request.Stdin)
	result.Program = request.Command[0]
	if result.Status, err = d.runCommand(cmd); stdout.overflowed {
		return fmt.Errorf("printed more than the limit of %d MiB", maxStdout>>20)
	}
	result.Stdout = stdout.buffer.Bytes()
	return err
}

func (d *tempDir) command(ctx context.Context, request Request, args []string, log io.Writer) *exec.Cmd {
	cmd := exec.CommandContext(ctx, args[0], args[1:]...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = filepath.Join(d.work, filepath.FromSlash(request.Dir)), log, log
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "LANG=C.UTF-8", "TZ=UTC"}
	if request.InheritEnv {
		cmd.Env = append(cmd.Env, os.Environ()...)
	}
	cmd.Env = append(cmd.Env, "HOME="+d.home, "TMPDIR="+d.temp, "PWD="+cmd.Dir)
	for _, variables := range []map[string]string{request.Env, request.Secrets} {
		for _, name := range slices.Sorted(maps.Keys(variables)) {
			cmd.Env = append(cmd.Env, name+"="+variables[name])
		}
	}
	cmd.WaitDelay = 5 * time.Second
	startOwnGroup(cmd)
	return cmd
}

func (d *tempDir) start(cmd *exec.Cmd) error {
	if err := cmd.Start(); err != nil {
		return fmt.Errorf("can't be started: %w", cmp.Or(errors.Unwrap(err), err))
	}
	d.orphanKiller.watch(cmd.Process.Pid)
	return nil
}

// runCommand runs cmd and returns its exit status. It then kills any processes that cmd left running.
func (d *tempDir) runCommand(cmd *exec.Cmd) (status int, err error) {
	if err := d.start(cmd); err != nil {
		return 0, err
	}
	err = cmd.Wait()
	killGroup(cmd.Process)
	reapGroup(cmd.Process)
	switch exit, isExit := errors.AsType[*exec.ExitError](err); {
	case isExit && exit.Exited():
		return exit.ExitCode(), nil
	case isExit:
		return 0, fmt.Errorf("was stopped by a %w", err)
	case errors.Is(err, exec.ErrWaitDelay):
		return 0, errors.New("exited, but left a process running that kept its output open")
	}
	return 0, err
}
