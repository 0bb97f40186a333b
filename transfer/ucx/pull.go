package ucx

import (
	"context"
	"fmt"
	"time"
)

// Over shared memory, a receiver pulls a large message: it reads the sender's
// memory itself. That saves a copy, and needs nothing of the sender, which
// therefore can neither hold it up nor prevent it.

// stallPatience is how long a message that was to be pulled may stand still after its receiver's context has ended.
const stallPatience = time.Second

// willPull reports whether a message will come whole even if its sender stands still.
// One without a header may be from memory that is not contiguous, which its sender must push.
func (e *Endpoint) willPull(a *arrival) bool {
	return a.header != nil && a.Length > largestEager && !e.ownProtocols && e.pulls()
}

// finishPull waits for a message that is being written to its target, after the receiver's context has ended.
// If the sender's settings have made it push after all, and it stands still, only ending the connection frees the target.
func (e *Endpoint) finishPull(a *arrival) {
	for !a.request.Done() {
		ctx, cancel := context.WithTimeout(context.Background(), stallPatience)
		err := e.await(ctx, spinFor(int(a.Length)), a.request.Done)
		cancel()
		if err != nil && !e.stopped && !e.step() {
			e.end(fmt.Errorf("%w: it stood still inside a message", ErrDisconnected), 0)
		}
	}
}
