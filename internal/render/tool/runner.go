package tool

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/sluice-run/sluice/internal/base/redact"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/trust"
	"github.com/sluice-run/sluice/internal/reuse"
	"github.com/sluice-run/sluice/internal/runtimes"
	"github.com/sluice-run/sluice/internal/runtimes/worker"
)

// RuleFailed is the rule for a tool that failed or could not be run.
const RuleFailed = "exec-failed"

// RuleSecret is the rule for a secret that is not set, or that appears in a tool's output.
const RuleSecret = "exec-secret"

// defaultTimeout is needed because a worker's limit on CPU time doesn't cover the programs that it starts.
const defaultTimeout = 10 * time.Minute

func runOp() *worker.Op[Request, Result] { return worker.NewOp("tool", run) }

func hashProgramsOp() *worker.Op[[]string, programDigests] {
	return worker.NewOp("tool-identify", hashPrograms)
}

// Ops returns the functions that a worker needs to run tools.
func Ops() []worker.Handler { return []worker.Handler{runOp(), hashProgramsOp()} }

// programDigests has a digest of each program's executable, or the reason why one can't be read.
type programDigests struct {
	Digests []string
	Failure string
}

func hashPrograms(_ context.Context, programs []string, _ worker.Files) (found programDigests, _ error) {
	for _, program := range programs {
		digest, err := digestOf(program)
		if err != nil {
			return programDigests{Failure: err.Error()}, nil //nolint:nilerr // The caller must tell a missing program from a failure of the worker.
		}
		found.Digests = append(found.Digests, digest)
	}
	return found, nil
}

func digestOf(program string) (string, error) {
	name, err := exec.LookPath(program)
	if err != nil {
		return "", fmt.Errorf("%s: %w", program, errors.Unwrap(err))
	}
	file, err := os.Open(name)
	if err != nil {
		return "", err
	}
	defer func() { _ = file.Close() }()
	hash := sha256.New()
	_, err = io.Copy(hash, file)
	return fmt.Sprintf("%x", hash.Sum(nil)), err
}

// Runner is a Tool that is ready to run for one task. It is safe for concurrent use.
type Runner struct {
	*Tool
	// Fingerprint identifies the programs, the image and the environment. It is empty if results must not be reused.
	Fingerprint string
	// Secrets finds and masks the values of the tool's secrets.
	Secrets redact.Values

	base Request
	log  io.Writer
}

// Options has the command-line settings that apply to all tools.
type Options struct {
	// Log receives the tools' logs, in whole lines. It may be nil.
	Log io.Writer
	// Secrets is the command's set. The tools' secrets are added to it.
	Secrets *redact.Set
	// DisabledHint is set if no tool may run. It tells the user how to allow them.
	DisabledHint string
	// Sensitive finds the values of sensitive variables.
	Sensitive redact.Values
	// Trust limits the tools to those that the source branch has, except in a container for which IsIsolated is true. Both may be nil.
	Trust      trust.Check
	IsIsolated func(runtimes.Container) bool
}

// Host is the part of task.Run that a Tool needs.
type Host interface {
	Do(ctx context.Context, work func(context.Context, worker.Attempt) error) error
	Container() runtimes.Container
	Image() string
}

// Open reads the Tool's secrets, and hashes the programs of its Command and of otherCommands.
// Never call it inside Run.Do. The error is a finding.
func (t *Tool) Open(ctx context.Context, run Host, options Options, otherCommands ...[]string) (*Runner, error) {
	if options.DisabledHint != "" {
		return nil, t.Errorf(RuleFailed, "was not run, because running the repository's programs is not allowed here").Fix("%s", options.DisabledHint)
	}
	container := run.Container()
	r := &Runner{Tool: t, log: options.Log, base: Request{Env: map[string]string{}, Secrets: map[string]string{}, InheritEnv: run.Image() != ""}}
	maps.Copy(r.base.Env, container.Env)
	maps.Copy(r.base.Env, t.env)
	for _, name := range slices.Concat(container.Secrets, t.secrets) {
		// CI systems set an undefined secret to the empty string.
		if r.base.Secrets[name] = os.Getenv(name); r.base.Secrets[name] == "" {
			return nil, t.Errorf(RuleSecret, "needs the secret %s, which is not set", name).Fix("Set that variable where Sluice runs.")
		}
	}
	r.Secrets = redact.NewValues(slices.Collect(maps.Values(r.base.Secrets))...)
	options.Secrets.Declare(slices.Collect(maps.Values(r.base.Secrets))...)

	programs := slices.Clone(t.programs)
	for _, command := range append(otherCommands, t.Command) {
		if len(command) > 0 && !isScript(command[0]) {
			programs = append(programs, command[0])
		}
	}
	var found programDigests
	err := run.Do(ctx, func(ctx context.Context, attempt worker.Attempt) (err error) {
		found, err = hashProgramsOp().Call(ctx, attempt.Runtime, programs, nil)
		return err
	})
	if err != nil {
		return nil, finding.From(err, RuleFailed)
	}
	if found.Failure != "" {
		return nil, t.Errorf(RuleFailed, "can't find a program: %s", found.Failure).Fix("Install it, or set an image that has it and run with --runtime container.")
	}
	// With a network, a mount or a secret, the output can change although the known inputs are the same.
	isHermetic := !container.Network && len(container.Mounts) == 0 && len(r.base.Secrets) == 0
	// The fingerprint is pushed with the branch, where it would let anyone test a guess of a sensitive variable.
	settings := fmt.Sprint(t.Command, otherCommands, r.base.Env)
	if (t.cache == nil && isHermetic || t.cache != nil && *t.cache) && options.Sensitive.Hide(settings) == settings {
		r.Fingerprint = reuse.Digest(t.Name, t.Command, otherCommands, found.Digests, run.Image(), r.base.Env, slices.Sorted(maps.Keys(r.base.Secrets)))
	}
	return r, nil
}

// Errorf returns an error finding at the Tool's command setting. Its message starts with the Tool's name.
func (t *Tool) Errorf(rule, format string, args ...any) finding.Finding {
	return finding.Errorf(rule, "%s %s", t.Name, fmt.Sprintf(format, args...)).At(t.File, t.Line)
}

// Call runs request. Its environment variables override the Tool's. logLabel marks its lines in the log.
// A non-zero exit status is an error unless it is in allowedStatuses.
func (r *Runner) Call(ctx context.Context, attempt worker.Attempt, logLabel string, request Request, files worker.Files, allowedStatuses ...int) (Result, error) {
	env := maps.Clone(r.base.Env)
	maps.Copy(env, request.Env)
	request.Env, request.Secrets, request.InheritEnv = env, r.base.Secrets, r.base.InheritEnv
	if _, hasTimeout := ctx.Deadline(); !hasTimeout {
		timedOut := r.Errorf("task-timeout", "was stopped at its limit of %.0f minutes", defaultTimeout.Minutes()).Fix("Set timeout on the task to change this limit.")
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, defaultTimeout, timedOut)
		defer cancel()
	}
	result, err := runOp().Call(ctx, attempt.Runtime, request, files)
	if err != nil {
		return result, err
	}
	r.writeLog(logLabel, result.Log)
	switch {
	case result.Failure != "":
		f := r.Errorf(RuleFailed, "failed: %s %s%s", result.Program, result.Failure, result.LogTail())
		if strings.HasSuffix(result.Failure, os.ErrPermission.Error()) && isScript(result.Program) {
			f = f.Fix("Make it executable: chmod +x, or git update-index --chmod=+x.")
		}
		return result, f
	case result.Status != 0 && !slices.Contains(allowedStatuses, result.Status):
		return result, r.ExitError(result)
	}
	return result, nil
}

// ExitError returns the finding for an exit status that means that the tool failed.
func (r *Runner) ExitError(result Result) finding.Finding {
	return r.Errorf(RuleFailed, "failed: %s exited with status %d%s", result.Program, result.Status, result.LogTail())
}

func (r *Runner) writeLog(logLabel, log string) {
	if r.log == nil || log == "" {
		return
	}
	var labelled bytes.Buffer
	for line := range strings.Lines(Printable(log)) {
		fmt.Fprintf(&labelled, "[%s] %s\n", strings.TrimSpace(r.Name+" "+logLabel), strings.TrimSuffix(line, "\n"))
	}
	// A single write keeps one run's lines together. Failing to write the log must not fail the task.
	_, _ = r.log.Write(labelled.Bytes())
}
