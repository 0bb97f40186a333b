// Package transfer sends views between processes, over TCP, TLS or Unix sockets.
//
// Messages are matched by tag, and those of one tag keep their order. Views may
// have any type and layout, and lie in host, shared or device memory. Contiguous
// host and shared memory is sent from and received into directly; other views
// pass through a buffer, 4 MiB at a time. Over a Unix socket, shared memory
// travels as a handle, whatever its size, and the receiver maps it.
//
// # Messages
//
//	Situation                          Result
//
//	The target has another shape or    nd.ErrShape, nd.ErrType or nd.ErrReadOnly.
//	type, or is read-only              The message waits for the next call.
//
//	A message is over MaxMessage       ErrTooLarge. The message is skipped.
//
//	A receiver waits for a tag that    Earlier messages are set aside, at the cost of
//	comes later in the stream          one copy each, up to Backlog. Beyond that, it
//	                                   waits until they are received.
//
//	A context ends before the          The context's error. Nothing is lost.
//	elements begin
//
//	A context ends, or the connection  An error at both ends, and the connection is of
//	is cut, inside the elements        no more use. The target holds no usable value.
//
//	The peer has closed                io.EOF, after its last message with that tag.
//
//	Close over TCP, while messages     On Linux it waits while they move. If the peer
//	are still on their way             takes nothing for a second, delivery goes on in
//	                                   the background, for up to an hour. For other
//	                                   systems, see Endpoint.Close.
//
// Each message begins with a header that has a version and a checksum. The file
// internal/wire/header.go gives its layout.
//
// On Linux a loopback connection uses Reno in place of the system's congestion
// control, since the pacing of BBR would only slow it.
//
// # Trust
//
// An address with no host means loopback. Without [TLS], a peer is not
// authenticated and elements have no checksum beyond the transport's own.
//
// A handle opens its whole segment to the peer. A read-only view arrives
// read-only, but that guards against mistakes only.
//
// Of the public packages it imports only nd.
package transfer

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"os"
	"time"

	"github.com/gozarr/zarr/internal/sys/sched"
	"github.com/gozarr/zarr/transfer/internal/wire"
)

var (
	// ErrTooLarge reports a message over the receiver's [MaxMessage]. It wraps zarr.ErrLimit.
	ErrTooLarge = wire.ErrTooLarge
	// ErrProtocol reports that the peer sent something other than a sound message.
	ErrProtocol = wire.ErrProtocol
)

// errPanicked stands for the result of a read or write of elements until that returns.
var errPanicked = errors.New("the call has panicked")

// Option is a setting of [Listen] or [Dial].
type Option func(*options)

type options struct {
	tls        *tls.Config
	maxMessage int
	backlog    int
}

// TLS secures TCP connections. A listener's config needs a certificate. A
// dialler's takes its ServerName from the address, unless it has one.
func TLS(config *tls.Config) Option {
	if config == nil {
		config = new(tls.Config)
	}
	return func(o *options) { o.tls = config }
}

// MaxMessage sets the most bytes of elements that a received message may have.
// A larger one is reported and skipped. The default is 1 GiB. A handle may have
// any size, but an [Allocator] is never asked for more than this.
func MaxMessage(bytes int) Option { return func(o *options) { o.maxMessage = bytes } }

// Backlog sets the most bytes that an endpoint sets aside. The default is 256 MiB.
//
// A message stays in the socket until it is asked for. Only when a receiver
// waits for a later one is it set aside, which costs it one copy. If it does
// not fit, the later one waits its turn: with Backlog(0), nothing is set aside.
func Backlog(bytes int) Option { return func(o *options) { o.backlog = bytes } }

func configure(network string, opts []Option) (options, error) {
	o := options{maxMessage: wire.DefaultMaxMessage, backlog: wire.DefaultBacklog}
	for _, opt := range opts {
		opt(&o)
	}
	switch {
	case network != "tcp" && network != "tcp4" && network != "tcp6" && network != "unix":
		return o, net.UnknownNetworkError(network)
	case network == "unix" && o.tls != nil:
		return o, fmt.Errorf("%w: TLS is for TCP, not for Unix sockets", os.ErrInvalid)
	case o.maxMessage < 0 || o.backlog < 0:
		return o, fmt.Errorf("%w: MaxMessage or Backlog is negative", os.ErrInvalid)
	}
	return o, nil
}

// Listener accepts endpoints. It is safe for concurrent use.
type Listener struct {
	socket    listeningSocket
	options   options
	accepting turn
}

type listeningSocket interface {
	net.Listener
	SetDeadline(time.Time) error
}

// Listen listens on the network "tcp", "tcp4", "tcp6" or "unix". A TCP address
// with no host, such as ":7000", means loopback: name "0.0.0.0" or another host
// to let other machines in. With no port either, the system picks one.
func Listen(network, address string, opts ...Option) (*Listener, error) {
	o, err := configure(network, opts)
	if err != nil {
		return nil, err
	}
	if c := o.tls; c != nil && len(c.Certificates) == 0 && c.GetCertificate == nil && c.GetConfigForClient == nil {
		return nil, fmt.Errorf("%w: a TLS listener needs a certificate", os.ErrInvalid)
	}
	socket, err := net.Listen(network, wire.WithHost(network, address))
	if err != nil {
		return nil, err
	}
	return &Listener{socket.(listeningSocket), o, make(turn, 1)}, nil
}

// Accept waits for a peer. A failed TLS handshake shows in the endpoint's first use.
// So does a panic in a function of the TLS config: Send or Receive then panics with it.
func (l *Listener) Accept(ctx context.Context) (*Endpoint, error) {
	if err := l.accepting.take(ctx); err != nil {
		return nil, err
	}
	defer l.accepting.end()
	var conn net.Conn
	err := interruptible(ctx, l.socket.SetDeadline, func() (err error) {
		conn, err = l.socket.Accept()
		return err
	})
	switch {
	case err != nil:
		return nil, err
	case l.options.tls == nil:
		return newEndpoint(conn, l.options), nil
	}
	secured := tls.Server(conn, l.options.tls)
	e := newEndpoint(secured, l.options)
	e.handshake = make(chan struct{})
	handshake := func() error {
		_ = secured.Handshake() // its error is also that of every read and write
		return nil
	}
	go func() {
		defer close(e.handshake)
		if e.crash.Guard(handshake) != nil {
			_ = conn.Close() // the peer would otherwise wait for an answer
		}
	}()
	return e, nil
}

// Addr returns the address that peers dial.
func (l *Listener) Addr() net.Addr { return l.socket.Addr() }

// Close stops listening and removes a Unix socket's file. Endpoints stay open.
func (l *Listener) Close() error { return l.socket.Close() }

// Dial connects to a listener. Networks and addresses are as for [Listen].
func Dial(ctx context.Context, network, address string, opts ...Option) (*Endpoint, error) {
	o, err := configure(network, opts)
	if err != nil {
		return nil, err
	}
	dial := new(net.Dialer).DialContext
	if o.tls != nil {
		dial = (&tls.Dialer{Config: o.tls}).DialContext
	}
	conn, err := dial(ctx, network, wire.WithHost(network, address))
	if err != nil {
		return nil, err
	}
	return newEndpoint(conn, o), nil
}

// Endpoint is one end of a connection. It is safe for concurrent use.
type Endpoint struct {
	conn      net.Conn
	handshake chan struct{} // nil, or closed when a TLS server's has ended
	crash     sched.Crash   // of that handshake
	out       outbox
	in        inbox
}

func newEndpoint(conn net.Conn, o options) *Endpoint {
	unpace(transportOf(conn))
	return &Endpoint{
		conn: conn,
		out:  outbox{conn: conn, sending: make(turn, 1)},
		in:   inbox{conn: conn, options: o, waiting: map[uint64]int{}, aside: map[uint64][]*arrival{}},
	}
}

// ready keeps a cancelled call from interrupting the handshake.
func (e *Endpoint) ready(ctx context.Context) error {
	if e.handshake != nil {
		select {
		case <-e.handshake:
			return e.crash.Resume(ctx.Err())
		case <-ctx.Done():
		}
	}
	return ctx.Err()
}

// Close ends the connection. Calls in progress and later ones fail with
// [net.ErrClosed]. Messages that were received stay valid.
//
// Over TCP on Linux it waits while what was sent is still leaving. If the peer
// takes nothing for a second, it returns and delivery goes on in the background.
// Other systems drop what is unsent if a message from the peer is left unread;
// the peer then gets an error other than [io.EOF].
func (e *Endpoint) Close() error {
	e.in.close()
	defer linger(transportOf(e.conn))()
	if err := e.conn.Close(); !errors.Is(err, net.ErrClosed) {
		return err
	}
	return nil
}

// transportOf returns the socket under any TLS.
func transportOf(conn net.Conn) net.Conn {
	if secured, ok := conn.(*tls.Conn); ok {
		return secured.NetConn()
	}
	return conn
}

// turn is a mutex that a context can give up on.
type turn chan struct{}

func (t turn) take(ctx context.Context) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	select {
	case t <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (t turn) end() { <-t }

// interruptible runs I/O that ends with ctx, by way of a deadline that is the caller's alone.
func interruptible(ctx context.Context, setDeadline func(time.Time) error, run func() error) (err error) {
	if ctx.Done() == nil {
		return run()
	}
	// Setting a deadline fails only on a closed socket, which run reports.
	interrupted := make(chan struct{})
	stop := context.AfterFunc(ctx, func() {
		_ = setDeadline(time.Unix(1, 0))
		close(interrupted)
	})
	defer func() {
		if stop() {
			return
		}
		<-interrupted
		_ = setDeadline(time.Time{})
		if errors.Is(err, os.ErrDeadlineExceeded) {
			err = ctx.Err()
		}
	}()
	return run()
}
