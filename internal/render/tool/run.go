// Package tool runs other programs as functions of declared inputs: in a private folder, with a clean environment.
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
	// Init, if there is one, runs before Command in the same folder. What it prints is only logged.
	Init, Command []string
	// Files are laid out in a new folder, and Dir is where in it the programs start.
	Files []File
	Dir   string
	Stdin []byte
	// Texts are more files, by path, that no other Request will need.
	Texts map[string][]byte

	Env, Secrets map[string]string
	// InheritEnv keeps the worker's own environment, which is an image's.
	InheritEnv bool

	// Stdout is whether what Command prints is its answer. Otherwise that is logged.
	Stdout bool
	// Outputs are the files and folders to bring back.
	Outputs []string
}

// File is an input. ID is that of its content among the unit's files.
type File struct {
	Path, ID   string
	Executable bool
}

// Result is how a Request went.
type Result struct {
	// Program is the last one that was started, and Status its exit status.
	Program string
	Status  int
	// Fault says why there is no answer, if there is none.
	Fault string

	Stdout []byte
	// Files has the outputs that exist, by path.
	Files map[string][]byte
	// Log is the end of what the programs wrote beside their answer, with secrets masked.
	Log string
	// Folder is where the files were.
	Folder string
}

func run(ctx context.Context, request Request, files worker.Files) (Result, error) {
	s, err := newScratch()
	if err != nil {
		return Result{}, err
	}
	defer s.remove()
	result := Result{Program: request.Command[0], Folder: s.work}
	log := &tail{}
	if err = s.layOut(request, files); err == nil {
		err = s.execute(ctx, request, log, &result)
	}
	if ctx.Err() != nil {
		return Result{}, context.Cause(ctx)
	}
	if err == nil {
		result.Files, err = s.collect(request.Outputs)
	}
	secrets := redact.NewValues(slices.Collect(maps.Values(request.Secrets))...)
	// The folder's name is new each time, and would keep equal findings from being folded.
	clean := func(text string) string { return Relative(secrets.Hide(text), s.work) }
	if result.Log = clean(log.String()); err != nil {
		result.Fault, result.Stdout = clean(err.Error()), nil
	}
	return result, nil
}

// Relative cuts a Result's Folder from the paths in text.
func Relative(text, folder string) string {
	slashed := filepath.ToSlash(folder)
	return strings.NewReplacer("file://"+slashed+"/", "", folder+string(filepath.Separator), "", slashed+"/", "", folder, ".").Replace(text)
}

func (s *scratch) execute(ctx context.Context, request Request, log *tail, result *Result) (err error) {
	if len(request.Init) > 0 {
		result.Program = request.Init[0]
		if result.Status, err = s.await(s.command(ctx, request, request.Init, log, log)); err != nil || result.Status != 0 {
			return err
		}
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	answer := &bounded{overflow: stop}
	cmd := s.command(ctx, request, request.Command, log, log)
	if request.Stdout {
		cmd.Stdout = answer
	}
	cmd.Stdin = bytes.NewReader(request.Stdin)
	result.Program = request.Command[0]
	if result.Status, err = s.await(cmd); answer.overflowed {
		return fmt.Errorf("printed more than the limit of %d MiB", maxStdout>>20)
	}
	result.Stdout = answer.Bytes()
	return err
}

func (s *scratch) command(ctx context.Context, request Request, args []string, stdout, stderr io.Writer) *exec.Cmd {
	cmd := exec.CommandContext(ctx, args[0], args[1:]...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = filepath.Join(s.work, filepath.FromSlash(request.Dir)), stdout, stderr
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "LANG=C.UTF-8", "TZ=UTC"}
	if request.InheritEnv {
		cmd.Env = append(cmd.Env, os.Environ()...)
	}
	cmd.Env = append(cmd.Env, "HOME="+s.home, "TMPDIR="+s.temp, "PWD="+cmd.Dir)
	for _, variables := range []map[string]string{request.Env, request.Secrets} {
		for _, name := range slices.Sorted(maps.Keys(variables)) {
			cmd.Env = append(cmd.Env, name+"="+variables[name])
		}
	}
	cmd.WaitDelay = 5 * time.Second
	ownGroup(cmd)
	return cmd
}

func (s *scratch) start(cmd *exec.Cmd) error {
	if err := cmd.Start(); err != nil {
		return fmt.Errorf("can't be started: %w", cmp.Or(errors.Unwrap(err), err))
	}
	s.warden.watch(cmd.Process.Pid)
	return nil
}

// await returns a command's exit status. Nothing that it started outlives it.
func (s *scratch) await(cmd *exec.Cmd) (status int, err error) {
	if err := s.start(cmd); err != nil {
		return 0, err
	}
	err = cmd.Wait()
	killGroup(cmd.Process)
	reapGroup(cmd.Process)
	switch exit, ended := errors.AsType[*exec.ExitError](err); {
	case ended && exit.Exited():
		return exit.ExitCode(), nil
	case ended:
		return 0, fmt.Errorf("was ended by a %w", err)
	case errors.Is(err, exec.ErrWaitDelay):
		return 0, errors.New("ended while a process that it had started could still write to its output")
	}
	return 0, err
}
