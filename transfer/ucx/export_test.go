package ucx

import (
	"context"
	"weak"

	"github.com/gozarr/zarr/internal/sys/mem"
)

// SendRaw sends bytes under any tag, as a faulty peer might.
func (e *Endpoint) SendRaw(tag uint64, b []byte) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	r := e.track(e.worker.Send(tag, b))
	if err := e.await(context.Background(), 0, r.Done); err != nil {
		return err
	}
	return r.Err
}

// Sending reports whether a Send is waiting.
func (e *Endpoint) Sending() bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	return len(e.sending) > 0
}

// ReceivingLocked reports whether elements are on their way. It is for a context's Err, which a receive calls with the lock held.
func (e *Endpoint) ReceivingLocked() bool { return e.receiving() }

// Exposed returns a copy that the peer may pull, without keeping it.
func (e *Endpoint) Exposed() weak.Pointer[mem.Scratch] {
	e.mu.Lock()
	defer e.mu.Unlock()
	for staged := range e.exposed {
		return weak.Make(staged)
	}
	return weak.Pointer[mem.Scratch]{}
}
