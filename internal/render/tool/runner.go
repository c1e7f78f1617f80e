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
	"github.com/sluice-run/sluice/internal/reuse"
	"github.com/sluice-run/sluice/internal/runtimes"
	"github.com/sluice-run/sluice/internal/runtimes/worker"
)

// RuleFailed is the rule for a tool that gave no answer.
const RuleFailed = "exec-failed"

// RuleSecret is the rule for a secret that is missing, or that was given away.
const RuleSecret = "exec-secret"

// A worker's limit on CPU time doesn't count that of other programs.
const usualTimeout = 10 * time.Minute

func runOp() *worker.Op[Request, Result] { return worker.NewOp("tool", run) }

func identifyOp() *worker.Op[[]string, identities] { return worker.NewOp("tool-identify", identify) }

// Ops are what a worker needs to run tools.
func Ops() []worker.Handler { return []worker.Handler{runOp(), identifyOp()} }

// identities has a digest of each program, or else why one can't be had.
type identities struct {
	Digests []string
	Fault   string
}

func identify(_ context.Context, programs []string, _ worker.Files) (found identities, _ error) {
	for _, program := range programs {
		digest, err := digestOf(program)
		if err != nil {
			return identities{Fault: err.Error()}, nil //nolint:nilerr // Only the text of an error would cross.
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
	// Secrets finds the values that the tool was given.
	Secrets redact.Values

	base Request
	log  io.Writer
}

// Policy is what a command says of all tools.
type Policy struct {
	// Log, which may be nil, is given whole lines.
	Log io.Writer
	// Refusal, if set, keeps every tool from running, and says how to allow them.
	Refusal string
}

// Host is as much of a task.Run as a Tool needs.
type Host interface {
	Do(ctx context.Context, work func(context.Context, worker.Attempt) error) error
	Container() runtimes.Container
	Image() string
}

// Open reads a Tool's secrets and finds its programs, and those of its other commands.
// Never call it inside Do. The error is a finding.
func (t *Tool) Open(ctx context.Context, run Host, policy Policy, others ...[]string) (*Runner, error) {
	if policy.Refusal != "" {
		return nil, t.Problem(RuleFailed, "was not run, because programs that a repository names are not allowed here").Fix("%s", policy.Refusal)
	}
	container := run.Container()
	r := &Runner{Tool: t, log: policy.Log, base: Request{Env: map[string]string{}, Secrets: map[string]string{}, InheritEnv: run.Image() != ""}}
	maps.Copy(r.base.Env, container.Env)
	maps.Copy(r.base.Env, t.env)
	for _, name := range slices.Concat(container.Secrets, t.secrets) {
		// CI systems give an empty text for a secret that they lack.
		if r.base.Secrets[name] = os.Getenv(name); r.base.Secrets[name] == "" {
			return nil, t.Problem(RuleSecret, "needs the secret %s, which is not set", name).Fix("Set that variable where Sluice runs.")
		}
	}
	r.Secrets = redact.NewValues(slices.Collect(maps.Values(r.base.Secrets))...)

	programs := slices.Clone(t.programs)
	for _, command := range append(others, t.Command) {
		if len(command) > 0 && !isScript(command[0]) {
			programs = append(programs, command[0])
		}
	}
	var found identities
	err := run.Do(ctx, func(ctx context.Context, attempt worker.Attempt) (err error) {
		found, err = identifyOp().Call(ctx, attempt.Runtime, programs, nil)
		return err
	})
	if err != nil {
		return nil, finding.From(err, RuleFailed)
	}
	if found.Fault != "" {
		return nil, t.Problem(RuleFailed, "can't find a program: %s", found.Fault).Fix("Install it, or name an image that has it and run with --runtime container.")
	}
	// Any of these lets the answer change while all that is known of its inputs stays the same.
	isClosed := !container.Network && len(container.Mounts) == 0 && len(r.base.Secrets) == 0
	if t.cache == nil && isClosed || t.cache != nil && *t.cache {
		r.Fingerprint = reuse.Digest(t.Name, t.Command, others, found.Digests, run.Image(), r.base.Env, slices.Sorted(maps.Keys(r.base.Secrets)))
	}
	return r, nil
}

// Problem returns an error finding at the Tool's command. Its message follows the Tool's name.
func (t *Tool) Problem(rule, format string, args ...any) finding.Finding {
	return finding.Errorf(rule, "%s %s", t.Name, fmt.Sprintf(format, args...)).At(t.File, t.Line)
}

// Call runs request, with the Tool's environment under its own. subject labels the log.
// An exit status other than 0 and those that are expected is an error.
func (r *Runner) Call(ctx context.Context, attempt worker.Attempt, subject string, request Request, files worker.Files, expected ...int) (Result, error) {
	env := maps.Clone(r.base.Env)
	maps.Copy(env, request.Env)
	request.Env, request.Secrets, request.InheritEnv = env, r.base.Secrets, r.base.InheritEnv
	if _, hasTimeout := ctx.Deadline(); !hasTimeout {
		overran := r.Problem("task-timeout", "was stopped at its limit of %.0f minutes", usualTimeout.Minutes()).Fix("Give the task a timeout, which replaces this limit.")
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, usualTimeout, overran)
		defer cancel()
	}
	result, err := runOp().Call(ctx, attempt.Runtime, request, files)
	if err != nil {
		return result, err
	}
	r.record(subject, result.Log)
	switch {
	case result.Fault != "":
		f := r.Problem(RuleFailed, "failed: %s %s%s", result.Program, result.Fault, result.Ending())
		if strings.HasSuffix(result.Fault, os.ErrPermission.Error()) && isScript(result.Program) {
			f = f.Fix("Make it executable: chmod +x, or git update-index --chmod=+x.")
		}
		return result, f
	case result.Status != 0 && !slices.Contains(expected, result.Status):
		return result, r.Failure(result)
	}
	return result, nil
}

// Failure is the finding for an exit status that gives no answer.
func (r *Runner) Failure(result Result) finding.Finding {
	return r.Problem(RuleFailed, "failed: %s exited with status %d%s", result.Program, result.Status, result.Ending())
}

func (r *Runner) record(subject, log string) {
	if r.log == nil || log == "" {
		return
	}
	var labelled bytes.Buffer
	for line := range strings.Lines(redact.URLs(Printable(log))) {
		fmt.Fprintf(&labelled, "[%s] %s\n", strings.TrimSpace(r.Name+" "+subject), strings.TrimSuffix(line, "\n"))
	}
	// One write keeps one run's lines together. A log that can't be written fails nothing.
	_, _ = r.log.Write(labelled.Bytes())
}
