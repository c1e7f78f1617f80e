// Package worker runs a task's units of work in another process, wherever the runtime has started it.
// A unit and its result are plain data. Each file is sent with the first unit that needs it, so a worker
// needs no git and no network.
package worker

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"

	"github.com/sluice-run/sluice/internal/model/manifest"
)

// Files maps ids to file content. An id must always mean the same content, because each file
// is sent to a worker only once, and workers cache what they parse by id.
type Files map[string][]byte

// Add puts content in f under its digest, and returns that id.
func (f Files) Add(content []byte) string {
	digest := sha256.Sum256(content)
	id := hex.EncodeToString(digest[:])
	f[id] = content
	return id
}

// Executor sends an encoded unit to a worker and returns the encoded result.
type Executor interface {
	Exchange(ctx context.Context, op string, input []byte, files Files) (output []byte, err error)
}

// Attempt is one try at a unit of a task's work.
type Attempt struct {
	// Number counts from 0.
	Number int
	// Runtime is where the task's Ops run.
	Runtime Executor
}

// Handler is the worker's side of an Op.
type Handler interface {
	Name() string
	handle(ctx context.Context, unit Unit) (Response, error)
}

// Op is one kind of work. In and Out must be encodable by encoding/gob: exported fields and no interfaces.
// Only the text of an error is sent back, so report problems in the user's input as findings in Out.
type Op[In, Out any] struct {
	name    string
	work    func(context.Context, In, Files) (Out, error)
	isPure  bool
	objects func(*Out) *[]manifest.Object

	inputs  codec[In]
	outputs codec[Out]
}

// NewOp returns an Op that calls work, which must be safe for concurrent use.
func NewOp[In, Out any](name string, work func(context.Context, In, Files) (Out, error)) *Op[In, Out] {
	return &Op[In, Out]{name: name, work: work}
}

// Pure declares that op has no side effects and starts no program. Its units can then share one worker and that worker's caches.
func (op *Op[In, Out]) Pure() *Op[In, Out] {
	op.isPure = true
	return op
}

// WithObjects tells op where the objects are in a result, so that a document that many results share is sent only once.
func (op *Op[In, Out]) WithObjects(objects func(*Out) *[]manifest.Object) *Op[In, Out] {
	op.objects = objects
	return op
}

// Name identifies the Op on the wire.
func (op *Op[In, Out]) Name() string { return op.name }

// Call runs one unit of work on executor, or in this process if executor is nil.
// It returns as soon as ctx ends, even if the work can't be stopped.
func (op *Op[In, Out]) Call(ctx context.Context, executor Executor, in In, files Files) (out Out, err error) {
	if executor == nil {
		return RunCancelable(ctx, func() (Out, error) { return op.work(ctx, in, files) })
	}
	input, err := op.inputs.encode(in)
	if err != nil {
		return out, err
	}
	response, err := op.exchange(ctx, executor, input, files)
	if err != nil {
		return out, err
	}
	if out, err = op.outputs.decode(response.Output); err == nil && op.objects != nil && response.objects != nil {
		*op.objects(&out) = response.objects
	}
	return out, err
}

func (op *Op[In, Out]) exchange(ctx context.Context, executor Executor, input []byte, files Files) (response Response, err error) {
	pooled, ok := executor.(workerSource)
	if !ok || !pooled.pool().options.Share {
		response.Output, err = executor.Exchange(ctx, op.name, input, files)
		return response, err
	}
	p := pooled.pool()
	unit := NewUnit(ctx, op.name, input, files, p.options.Memory)
	unit.PackObjects = true
	// A unit with a deadline needs a dedicated worker, which can be killed without affecting other units.
	if _, hasDeadline := ctx.Deadline(); op.isPure && !hasDeadline {
		response, err = p.runShared(ctx, unit)
	} else {
		response, err = runDedicated(ctx, pooled, unit)
	}
	if err == nil {
		_, err = response.Result()
	}
	return response, err
}

func (op *Op[In, Out]) handle(ctx context.Context, unit Unit) (response Response, err error) {
	in, err := op.inputs.decode(unit.Input)
	if err != nil {
		return response, err
	}
	out, err := op.Call(ctx, nil, in, unit.Files)
	if err != nil {
		return response, err
	}
	if unit.PackObjects && op.objects != nil {
		objects := op.objects(&out)
		response.objects, *objects = *objects, nil
	}
	response.Output, err = op.outputs.encode(out)
	return response, err
}

// RunCancelable runs work that takes no context. If ctx ends first, it returns and leaves the work running.
// A panic in work is returned as an error.
func RunCancelable[T any](ctx context.Context, work func() (T, error)) (T, error) {
	type outcome struct {
		value T
		err   error
	}
	var none T
	if ctx.Err() != nil {
		return none, context.Cause(ctx)
	}
	done := make(chan outcome, 1)
	go func() {
		defer func() {
			if cause := recover(); cause != nil {
				done <- outcome{err: fmt.Errorf("crashed: %v", cause)}
			}
		}()
		value, err := work()
		done <- outcome{value, err}
	}()
	select {
	case result := <-done:
		return result.value, result.err
	case <-ctx.Done():
		return none, context.Cause(ctx)
	}
}
