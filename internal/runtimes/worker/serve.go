package worker

import (
	"cmp"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"sync"
)

// Serve is the worker's side: it answers units until in closes,
// which it notices in the middle of a unit too, so no worker outlives its run.
// The process must end when it returns, since a unit may still be running.
func Serve(ctx context.Context, in io.Reader, out io.Writer, version string, handlers []Handler) error {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	s := &server{encoder: gob.NewEncoder(out), handlers: handlers, stop: stop}
	if err := s.encoder.Encode(greeting{version}); err != nil {
		return err
	}
	for units := receive(in, stop); ctx.Err() == nil; {
		select {
		case <-ctx.Done():
		case unit, isOpen := <-units:
			switch {
			case !isOpen:
				stop(io.EOF)
			case unit.Concurrent:
				go s.answer(ctx, unit)
			default:
				s.answer(ctx, unit)
			}
		}
	}
	if err := context.Cause(ctx); !errors.Is(err, io.EOF) {
		return err
	}
	return nil
}

type server struct {
	handlers []Handler
	stop     context.CancelCauseFunc

	sending   sync.Mutex
	encoder   *gob.Encoder
	documents packer
}

func (s *server) answer(ctx context.Context, unit Unit) {
	answer := s.respond(ctx, unit)
	s.sending.Lock()
	defer s.sending.Unlock()
	if ctx.Err() != nil {
		return
	}
	answer.ID, answer.Parcel = unit.ID, s.documents.pack(answer.objects, unit.Limits)
	if err := s.encoder.Encode(answer); err != nil || answer.Overran != "" {
		s.stop(cmp.Or(err, io.EOF))
	}
}

// receive yields each Unit with all its Files.
func receive(in io.Reader, stop context.CancelCauseFunc) <-chan Unit {
	units := make(chan Unit)
	go func() {
		defer close(units)
		store := Files{}
		for decoder := gob.NewDecoder(in); ; {
			next := Unit{Files: Files{}}
			if err := decoder.Decode(&next); err != nil {
				stop(err)
				return
			}
			if next.Op == "" {
				return
			}
			if next.Forget {
				clear(store)
			}
			maps.Copy(store, next.Files)
			for _, id := range next.Known {
				next.Files[id] = store[id]
			}
			units <- next
		}
	}()
	return units
}

func (s *server) respond(ctx context.Context, unit Unit) Answer {
	i := slices.IndexFunc(s.handlers, func(h Handler) bool { return h.Name() == unit.Op })
	if i < 0 {
		return Answer{Err: fmt.Sprintf("this worker can't do %q", unit.Op)}
	}
	ctx, release := unit.Limits.enforce(ctx, func() {
		// Others may be waiting for what this unit was computing, and must not answer with its interruption.
		if unit.Concurrent {
			s.stop(io.EOF)
		}
	})
	defer release()
	answer, err := s.handlers[i].handle(ctx, unit)
	if broken, ok := errors.AsType[limit](context.Cause(ctx)); ok {
		return Answer{Overran: broken, Limits: unit.Limits}
	}
	if err != nil {
		return Answer{Err: err.Error()}
	}
	return answer
}
