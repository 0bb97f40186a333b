package objectstore

import (
	"context"
	"maps"
	"net"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gozarr/zarr/internal/sys/quota"
)

// patience is how long a request or a dial waits before those that are not in use make room for it.
const patience = 500 * time.Millisecond

// connections bounds the sockets of all remote stores, whatever their hosts and transports.
//
// Requests take turns for half as many places as there may be connections, and a host gets no
// more connections than there are places. So a job between two hosts never waits for a dial.
// With more hosts, idle connections are closed to make room.
type connections struct {
	// requests and sockets each hold a token for every place that is taken.
	requests, sockets chan struct{}
	// waiting counts the requests that have no place yet.
	waiting atomic.Int32

	mu sync.Mutex
	// open counts the connections of each transport that has any.
	open map[*http.Transport]int
}

var processConnections = sync.OnceValue(func() *connections { return newConnections(quota.Files().Connections) })

func newConnections(limit int) *connections {
	return &connections{
		requests: make(chan struct{}, max(limit/2, 1)),
		sockets:  make(chan struct{}, limit),
		open:     map[*http.Transport]int{},
	}
}

// admit waits for a place for a request, and keeps it until ctx ends.
func (c *connections) admit(ctx context.Context) error {
	c.waiting.Add(1)
	defer c.waiting.Add(-1)
	select {
	case c.requests <- struct{}{}:
		context.AfterFunc(ctx, func() { <-c.requests })
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// bound makes a transport, which is not yet in use, keep within the limit.
func (c *connections) bound(t *http.Transport) {
	// A dial goes on after another connection has served its request. So
	// without this, slow handshakes would pile up, one for each request.
	t.MaxConnsPerHost = cap(c.requests)
	if t.TLSHandshakeTimeout == 0 {
		t.TLSHandshakeTimeout = stallLimit
	}
	dial := t.DialContext
	t.DialContext = func(ctx context.Context, network, address string) (net.Conn, error) {
		if err := c.awaitSocket(ctx); err != nil {
			return nil, err
		}
		c.count(t, 1)
		release := sync.OnceFunc(func() {
			c.count(t, -1)
			<-c.sockets
		})
		conn, err := dial(ctx, network, address)
		if err != nil {
			release()
			return nil, err
		}
		return &countedConn{conn, release}, nil
	}
}

func (c *connections) awaitSocket(ctx context.Context) error {
	for {
		select {
		case c.sockets <- struct{}{}:
			return nil
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(patience):
			c.closeIdle()
		}
	}
}

func (c *connections) count(t *http.Transport, delta int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.open[t] += delta
	if c.open[t] == 0 {
		delete(c.open, t)
	}
}

// closeIdle also ends the dials that no request waits for.
func (c *connections) closeIdle() {
	c.mu.Lock()
	transports := slices.Collect(maps.Keys(c.open))
	c.mu.Unlock()
	for _, t := range transports {
		t.CloseIdleConnections()
	}
}

// yieldIfUnread cancels an answer that lies unread while other requests wait, until ctx ends. An
// open object holds its answer, and its user may be waiting for another request: without this, enough
// such users would wait for ever. The object fetches afresh what it then lacks.
func (c *connections) yieldIfUnread(ctx context.Context, b *receivedBody) {
	before := b.steps.Load()
	time.AfterFunc(patience, func() {
		isUnread := b.steps.Load() == before && before%2 == 0
		switch {
		case ctx.Err() != nil:
		case isUnread && c.waiting.Load() > 0:
			b.dog.yielded.Store(true)
			b.dog.cancel()
		default:
			c.yieldIfUnread(ctx, b)
		}
	})
}

type countedConn struct {
	net.Conn
	release func()
}

func (c *countedConn) Close() error {
	defer c.release()
	return c.Conn.Close()
}
