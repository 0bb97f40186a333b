package ucx

import (
	"context"
	"fmt"
	"net"
	"net/netip"

	"github.com/gozarr/zarr/transfer/ucx/internal/ucp"
)

// maxUnaccepted is how many peers are connected ahead of Accept. Later ones wait in their Dial.
const maxUnaccepted = 8

// Listener accepts endpoints. It is safe for concurrent use.
type Listener struct {
	loop
	context ucp.Context
	options options
	address netip.AddrPort
	ready   []accepted
}

type accepted struct {
	endpoint *Endpoint
	err      error
}

// Listen listens at an IPv4 host and a port. An address with no host, such as ":7000",
// means loopback: name "0.0.0.0" or another host to let other machines in. With
// no port either, the system picks one.
//
// On loopback, UCX uses no other network device unless UCX_NET_DEVICES says so.
// At any other address its transports listen on every device that this allows.
func Listen(address string, opts ...Option) (*Listener, error) {
	l, err := listen(address, opts)
	if err != nil {
		return nil, fmt.Errorf("listen at %s: %w", address, err)
	}
	return l, nil
}

func listen(address string, opts []Option) (*Listener, error) {
	o, at, c, err := configure(context.Background(), address, opts)
	if err != nil {
		return nil, err
	}
	l := &Listener{context: c, options: o}
	if err := l.init(c, l.admit); err != nil {
		return nil, err
	}
	if l.address, err = l.worker.Listen(at); err != nil {
		l.destroy()
		return nil, err
	}
	go func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.run(func() bool { return false })
		l.destroy()
	}()
	return l, nil
}

// admit connects the next peer that is waiting, if there is room.
func (l *Listener) admit() bool {
	if len(l.worker.Requests) == 0 || len(l.ready) >= maxUnaccepted {
		return false
	}
	request := l.worker.Requests[0]
	l.worker.Requests = l.worker.Requests[1:]
	e, err := newEndpoint(l.context, l.options)
	if err != nil {
		l.worker.Reject(request)
	} else if err = e.worker.Accept(request); err != nil {
		e.destroy()
		return true // the peer has gone, or cannot be reached: its own Dial says so
	} else {
		e.start()
	}
	l.ready = append(l.ready, accepted{e, err})
	return true
}

// Accept waits for a peer.
func (l *Listener) Accept(ctx context.Context) (*Endpoint, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if err := l.await(ctx, 0, func() bool { return l.stopped || len(l.ready) > 0 }); err != nil {
		return nil, err
	}
	if l.stopped {
		return nil, net.ErrClosed
	}
	next := l.ready[0]
	l.ready[0], l.ready = accepted{}, l.ready[1:]
	l.rouse()
	return next.endpoint, next.err
}

// Addr returns the address that peers dial.
func (l *Listener) Addr() net.Addr { return net.TCPAddrFromAddrPort(l.address) }

// Close stops listening. Endpoints that were accepted stay open. Later calls do nothing.
func (l *Listener) Close() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.stop()
	unaccepted := l.ready
	l.ready = nil
	for _, a := range unaccepted {
		if e := a.endpoint; e != nil {
			e.mu.Lock()
			e.end(net.ErrClosed, 0)
			e.awaitEnd()
			e.mu.Unlock()
		}
	}
	l.awaitEnd()
	return nil
}
