package ucx

import (
	"fmt"
	"io"
	"maps"
	"net"
	"os"
	"slices"
	"time"

	"github.com/gozarr/zarr/transfer/internal/wire"
	"github.com/gozarr/zarr/transfer/ucx/internal/ucp"
)

const (
	// closePatience is how long Close waits for a peer to take what was sent.
	closePatience = 5 * time.Second
	// stepPatience is how long each other step of ending waits for the peer.
	stepPatience = 250 * time.Millisecond
	// bareLinger is how long a peer that will not answer gets to read the last of what was sent.
	bareLinger = 100 * time.Millisecond
)

// Endpoint is one end of a connection. It is safe for concurrent use, and must be closed.
//
// UCX matches tags across a worker, so each endpoint has a worker of its own.
type Endpoint struct {
	loop
	options
	inbox
	link

	requests []*ucp.Request // that are not done
	// connected is done once UCX has chosen its transports. A large send before that aborts UCX 1.13.
	connected *ucp.Request

	sent     uint64                  // views so far
	sending  map[uint64]*ucp.Request // by their numbers, the views whose Send has not returned
	sentType wire.NamedType
	greeted  bool // it has sent something under ControlTag

	cause    error         // why the connection ends: the error of receives that find no message
	patience time.Duration // how long the end may wait for the peer to take what was sent
	unsent   error         // set if it did not
	closed   bool
}

func newEndpoint(c ucp.Context, o options) (*Endpoint, error) {
	e := &Endpoint{options: o, inbox: newInbox(), link: newLink(), sending: map[uint64]*ucp.Request{}}
	if err := e.init(c, e.collectAll); err != nil {
		return nil, err
	}
	return e, nil
}

// start runs an endpoint whose worker has begun to connect.
func (e *Endpoint) start() {
	e.connected = e.track(e.worker.Flush())
	go e.serve()
}

// track has a request checked until it is done.
func (e *Endpoint) track(r *ucp.Request) *ucp.Request {
	if !r.Done() {
		e.requests = append(e.requests, r)
	}
	return r
}

func (e *Endpoint) collectAll() bool {
	before := len(e.requests)
	e.requests = slices.DeleteFunc(e.requests, e.worker.Check)
	changed := len(e.requests) < before
	e.collectFetches()
	changed = e.collectMessages() || changed
	switch {
	case e.stopped:
	case e.worker.Failure != nil:
		e.end(fmt.Errorf("%w: %w", ErrDisconnected, e.worker.Failure), 0)
	case e.peerEnded:
		e.end(ErrDisconnected, 0)
	}
	return changed
}

// end has the connection ended, unless that has begun. With patience, the peer is told first.
func (e *Endpoint) end(cause error, patience time.Duration) {
	if !e.stopped {
		e.cause, e.patience = cause, patience
		e.stop()
	}
}

// serve is the endpoint's goroutine. It alone ends the connection, so calls need only wait for that.
func (e *Endpoint) serve() {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.run(e.paused)
	orderly := e.patience > 0 && e.takeLeave()
	if e.peerEnded {
		// Elements may travel on another lane than the end, which can overtake them.
		e.finish(time.Now().Add(closePatience), func() bool { return e.worker.Failure != nil || !e.receiving() })
	}
	e.drain() // UCX may report a failure before the last messages
	e.letGo(orderly)
	disconnected := e.track(e.worker.Disconnect(!orderly))
	e.finish(time.Now().Add(stepPatience), disconnected.Done)
	e.drain()
	e.rescue()
	e.finish(time.Now().Add(stepPatience), func() bool { return len(e.requests) == 0 })
	e.destroy()
	if e.patience == 0 && e.peerEnded && len(e.givenUp) == 0 && e.fault == nil {
		e.cause = io.EOF
	}
	for _, r := range e.requests {
		r.End(ErrDisconnected)
	}
	e.requests = nil
	for a := range e.unasked {
		a.request, a.refusal = new(ucp.Request), ErrDisconnected
	}
	e.announce()
}

// readsEnd reports whether the peer will learn which sends were given up.
func (e *Endpoint) readsEnd() bool { return e.peerControls && !e.bare }

// takeLeave tells the peer of the end, and reports whether nothing is left on its way.
//
// The peer may read a large message straight from this process's memory, at any
// time. So it must hear of a send that was given up before that memory is reused.
func (e *Endpoint) takeLeave() bool {
	gone := func() bool { return e.worker.Failure != nil || e.peerEnded }
	var givenUp []uint64
	for _, number := range slices.Sorted(maps.Keys(e.sending)) {
		if !e.worker.Check(e.sending[number]) {
			givenUp = append(givenUp, number)
			e.sending[number] = nil
		}
	}
	if !e.bare {
		e.track(e.worker.Send(ControlTag, appendEnd(nil, givenUp)))
	}
	// UCX may act on a disconnection before it has read all that was sent earlier, and then fails
	// those transfers. So it is best left to the peer, which disconnects when it reads the end.
	flushed := e.track(e.worker.Flush())
	if !e.finish(time.Now().Add(e.patience), func() bool { return gone() || flushed.Done() && !e.readsEnd() }) {
		if e.sent > 0 && e.patience == closePatience {
			e.unsent = fmt.Errorf("the peer has not taken the last messages after %v: %w", e.patience, os.ErrDeadlineExceeded)
		}
		return false
	}
	if e.sent > 0 || e.received > 0 {
		e.finish(time.Now().Add(bareLinger), gone)
	}
	return len(e.requests) == 0 && !gone()
}

// Close ends the connection. Calls in progress and later ones fail with
// [net.ErrClosed]. Messages that were received stay valid. Later calls do nothing.
//
// It waits up to five seconds for the peer's UCX to take what was sent, and
// otherwise gives [os.ErrDeadlineExceeded].
func (e *Endpoint) Close() error {
	e.mu.Lock()
	defer e.mu.Unlock()
	first := !e.closed
	e.closed = true
	e.end(net.ErrClosed, closePatience)
	e.announce()
	e.awaitEnd()
	clear(e.queues)
	if first {
		return e.unsent
	}
	return nil
}
