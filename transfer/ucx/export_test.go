package ucx

import "context"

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

// AwaitMessage waits until a message with a tag has begun to arrive.
func (e *Endpoint) AwaitMessage(ctx context.Context, tag uint64) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.await(ctx, 0, func() bool { return len(e.queues[tag]) > 0 })
}
