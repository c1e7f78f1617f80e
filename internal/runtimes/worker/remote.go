package worker

import (
	"cmp"
	"encoding/gob"
	"sync"
)

// remote is the run's side of one worker. It is safe for concurrent use.
type remote struct {
	decoder *gob.Decoder
	stop    func() error

	sending sync.Mutex
	sender  sender
	lastID  int

	// waiting holds a channel for each Unit's ID.
	waiting sync.Map
	// gone is closed when the worker answers no more, and ending says why.
	gone   chan struct{}
	ending error
}

func connect(c Connection) *remote {
	return &remote{sender: sender{encoder: gob.NewEncoder(c)}, decoder: gob.NewDecoder(c), stop: sync.OnceValue(c.Stop), gone: make(chan struct{})}
}

// listen hands out Answers until the worker has gone.
func (w *remote) listen() {
	defer close(w.gone)
	var documents unpacker
	for {
		var answer Answer
		err := w.decoder.Decode(&answer)
		if err == nil {
			answer.objects, err = documents.unpack(answer.Parcel)
		}
		if err != nil {
			w.ending = cmp.Or(w.stop(), err)
			return
		}
		if waiter, ok := w.waiting.LoadAndDelete(answer.ID); ok {
			waiter.(chan Answer) <- answer
		}
	}
}

// exchange fails only if the worker has gone, and then says how.
func (w *remote) exchange(unit Unit) (Answer, error) {
	answered := make(chan Answer, 1)
	w.sending.Lock()
	w.lastID++
	unit.ID = w.lastID
	w.waiting.Store(unit.ID, answered)
	err := w.sender.send(unit)
	w.sending.Unlock()
	if err != nil {
		_ = w.stop() // listen says how it ended.
	}
	select {
	case answer := <-answered:
		return answer, nil
	case <-w.gone:
	}
	if len(answered) > 0 {
		return <-answered, nil
	}
	return Answer{}, w.ending
}
