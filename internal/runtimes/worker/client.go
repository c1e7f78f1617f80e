package worker

import (
	"cmp"
	"encoding/gob"
	"sync"
)

// client is the main process's connection to one worker. It is safe for concurrent use.
type client struct {
	decoder *gob.Decoder
	stop    func() error

	sending sync.Mutex
	sender  sender
	lastID  int

	// waiting maps the ID of each running Unit to the channel for its Response.
	waiting sync.Map
	// exited is closed when the worker has exited, and exitErr says why.
	exited  chan struct{}
	exitErr error
}

func connect(c Connection) *client {
	return &client{sender: sender{encoder: gob.NewEncoder(c)}, decoder: gob.NewDecoder(c), stop: sync.OnceValue(c.Stop), exited: make(chan struct{})}
}

// listen delivers Responses to their callers until the worker exits.
func (w *client) listen() {
	defer close(w.exited)
	var documents unpacker
	for {
		var response Response
		err := w.decoder.Decode(&response)
		if err == nil {
			response.objects, err = documents.unpack(response.Packed)
		}
		if err != nil {
			w.exitErr = cmp.Or(w.stop(), err)
			return
		}
		if waiter, ok := w.waiting.LoadAndDelete(response.ID); ok {
			waiter.(chan Response) <- response
		}
	}
}

// exchange sends a unit and waits for its Response. It fails only if the worker has exited, and the error says why.
func (w *client) exchange(unit Unit) (Response, error) {
	reply := make(chan Response, 1)
	w.sending.Lock()
	w.lastID++
	unit.ID = w.lastID
	w.waiting.Store(unit.ID, reply)
	err := w.sender.send(unit)
	w.sending.Unlock()
	if err != nil {
		_ = w.stop() // listen records the exit error.
	}
	select {
	case response := <-reply:
		return response, nil
	case <-w.exited:
	}
	if len(reply) > 0 {
		return <-reply, nil
	}
	return Response{}, w.exitErr
}
