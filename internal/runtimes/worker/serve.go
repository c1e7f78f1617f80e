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

// Serve is the worker's main loop. It runs units until in closes, and notices that even during a unit,
// so that no worker outlives its run. The process must exit when Serve returns, because a unit may still be running.
func Serve(ctx context.Context, in io.Reader, out io.Writer, version string, handlers []Handler) error {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	s := &server{encoder: gob.NewEncoder(out), handlers: handlers, stop: stop}
	if err := s.encoder.Encode(handshake{version}); err != nil {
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
				go s.serveUnit(ctx, unit)
			default:
				s.serveUnit(ctx, unit)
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

func (s *server) serveUnit(ctx context.Context, unit Unit) {
	response := s.runUnit(ctx, unit)
	s.sending.Lock()
	defer s.sending.Unlock()
	if ctx.Err() != nil {
		return
	}
	response.ID, response.Packed = unit.ID, s.documents.pack(response.objects, unit.Limits)
	if err := s.encoder.Encode(response); err != nil || response.Exceeded != "" {
		s.stop(cmp.Or(err, io.EOF))
	}
}

// receive decodes Units, and adds the files that were sent earlier to each one.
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
			if next.Reset {
				clear(store)
			}
			maps.Copy(store, next.Files)
			for _, id := range next.CachedIDs {
				next.Files[id] = store[id]
			}
			units <- next
		}
	}()
	return units
}

func (s *server) runUnit(ctx context.Context, unit Unit) Response {
	i := slices.IndexFunc(s.handlers, func(h Handler) bool { return h.Name() == unit.Op })
	if i < 0 {
		return Response{Err: fmt.Sprintf("this worker can't do %q", unit.Op)}
	}
	ctx, release := unit.Limits.enforce(ctx, func() {
		// Other units may be waiting for a value that this unit was computing. Exit, so that they don't report its cancellation.
		if unit.Concurrent {
			s.stop(io.EOF)
		}
	})
	defer release()
	response, err := s.handlers[i].handle(ctx, unit)
	if exceeded, ok := errors.AsType[limit](context.Cause(ctx)); ok {
		return Response{Exceeded: exceeded, Limits: unit.Limits}
	}
	if err != nil {
		return Response{Err: err.Error()}
	}
	return response
}
