// Package worker is the boundary between a task and the place where its work
// is done. A unit of work and its result are plain data, and files cross with
// the first unit that needs them, so a worker needs no git and no network.
package worker

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"

	"github.com/sluice-run/sluice/internal/model/manifest"
)

// Files maps an id to content. An id must always stand for the same content:
// each crosses to a worker only once, and workers key what they parse by it.
type Files map[string][]byte

// Add puts content in f under its digest, and returns that id.
func (f Files) Add(content []byte) string {
	digest := sha256.Sum256(content)
	id := hex.EncodeToString(digest[:])
	f[id] = content
	return id
}

// Runtime carries encoded units to a worker somewhere else.
type Runtime interface {
	Exchange(ctx context.Context, op string, input []byte, files Files) (output []byte, err error)
}

// Handler is an Op as a worker sees it.
type Handler interface {
	Name() string
	handle(ctx context.Context, unit Unit) (Answer, error)
}

// Op is one kind of work. In and Out must survive encoding/gob: exported
// fields, and no interfaces. Only the text of an error crosses, so problems in
// the user's input belong in Out, as findings.
type Op[In, Out any] struct {
	name    string
	work    func(context.Context, In, Files) (Out, error)
	isPure  bool
	objects func(*Out) *[]manifest.Object

	inputs  codec[In]
	outputs codec[Out]
}

// NewOp names a function that is safe to call concurrently.
func NewOp[In, Out any](name string, work func(context.Context, In, Files) (Out, error)) *Op[In, Out] {
	return &Op[In, Out]{name: name, work: work}
}

// Pure declares that op changes nothing and starts no program, so that its units can share one worker, and what that has parsed.
func (op *Op[In, Out]) Pure() *Op[In, Out] {
	op.isPure = true
	return op
}

// Yielding says where a result's objects are, so that a document that many results share crosses once.
func (op *Op[In, Out]) Yielding(objects func(*Out) *[]manifest.Object) *Op[In, Out] {
	op.objects = objects
	return op
}

// Name identifies the Op on the wire.
func (op *Op[In, Out]) Name() string { return op.name }

// Call does one unit of work on runtime, or in this process if that is nil.
// It returns as soon as ctx ends, even if the work can't be stopped.
func (op *Op[In, Out]) Call(ctx context.Context, runtime Runtime, in In, files Files) (out Out, err error) {
	if runtime == nil {
		return Detached(ctx, func() (Out, error) { return op.work(ctx, in, files) })
	}
	input, err := op.inputs.encode(in)
	if err != nil {
		return out, err
	}
	answer, err := op.exchange(ctx, runtime, input, files)
	if err != nil {
		return out, err
	}
	if out, err = op.outputs.decode(answer.Output); err == nil && op.objects != nil && answer.objects != nil {
		*op.objects(&out) = answer.objects
	}
	return out, err
}

func (op *Op[In, Out]) exchange(ctx context.Context, runtime Runtime, input []byte, files Files) (answer Answer, err error) {
	pooled, ok := runtime.(lender)
	if !ok || !pooled.pool().options.Share {
		answer.Output, err = runtime.Exchange(ctx, op.name, input, files)
		return answer, err
	}
	p := pooled.pool()
	unit := NewUnit(ctx, op.name, input, files, p.options.Memory)
	unit.Parcel = true
	// A unit with a deadline needs a worker that can be stopped at no cost to others.
	if _, isTimed := ctx.Deadline(); op.isPure && !isTimed {
		answer, err = p.together(ctx, unit)
	} else {
		answer, err = alone(ctx, pooled, unit)
	}
	if err == nil {
		_, err = answer.Result()
	}
	return answer, err
}

func (op *Op[In, Out]) handle(ctx context.Context, unit Unit) (answer Answer, err error) {
	in, err := op.inputs.decode(unit.Input)
	if err != nil {
		return answer, err
	}
	out, err := op.Call(ctx, nil, in, unit.Files)
	if err != nil {
		return answer, err
	}
	if unit.Parcel && op.objects != nil {
		objects := op.objects(&out)
		answer.objects, *objects = *objects, nil
	}
	answer.Output, err = op.outputs.encode(out)
	return answer, err
}

// Detached runs code that takes no context. It leaves that code behind when
// ctx ends, and turns its panic into an error.
func Detached[T any](ctx context.Context, work func() (T, error)) (T, error) {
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
