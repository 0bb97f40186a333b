// Package ucx sends views between processes through UCX, which chooses among
// shared memory, TCP and RDMA fabrics. Its calls are those of package transfer.
// Only the transports sm and tcp have been tried, on one machine.
//
// It needs Linux on amd64 or arm64, and UCX 1.13 or later, which Debian has as
// libucx0. It loads libucp.so.0 at first use, or the file that
// GOZARR_UCX_LIBRARY names. UCX's own variables,
// such as UCX_TLS, apply; to a list with only shared memory, tcp is added, which
// UCX needs to connect. Its signal handlers, memory hooks and registration
// cache are off, since they do not work with Go, and it logs to standard error
// unless UCX_LOG_FILE is set. Peers are not authenticated.
//
// Contiguous host and shared memory is sent from directly, except as
// [Endpoint.Send] says. Any other view, device memory included, is first copied
// whole to the host: UCX never gets a device pointer.
//
// # Messages
//
// They behave as in package transfer, with these differences:
//
//	Situation                      Result
//
//	A message has no header        ReceiveInto needs a target of its exact length, or
//	                               gives nd.ErrShape. Receive gives bytes.
//
//	A receive gives the error      The target is untouched, and the message waits. A
//	of its context                 context that can end therefore costs a copy. This
//	                               package's messages of over 256 KiB on sm need none,
//	                               since they are finished once they are begun.
//
//	A send's context ends          The connection ends. The peer gets the message
//	                               whole or not at all.
//
//	The peer dies, or is another   ErrDisconnected.
//	program and closes
//
// # The protocol, for other programs
//
// A peer connects by IPv4 socket address, to a ucp_listener or from ucp_ep_create.
// One that listens must accept UCP_ERR_HANDLING_MODE_PEER. In that mode it uses
// shared memory only with UCX_MM_ERROR_HANDLING=y. Either end should then wait for
// an answer before it closes, or UCX may fail the receive of its last large message.
//
// A view is one UCX message under the caller's tag, which holds the packed
// elements in C order and nothing else. So a C or UCXX program may send and
// receive plain arrays. Strings and bytes are an 8-byte length for each, and then their contents.
//
// Unless it is [Bare], an endpoint also sends three kinds of message under
// [ControlTag]. A peer may ignore them all. One that sends any must read the end.
//
//   - Just before each view, the header of package transfer, which gives its
//     type and shape. Without one, a receiver can check only the length. Its
//     layout is in transfer/internal/wire/header.go.
//   - An empty one, if it has sent nothing else: in answer to the peer's first, or
//     before a large view. It says that the end will be read.
//   - At the end, "GZTE" and then the number of each view whose send was given
//     up, counted from 0, in 8 little-endian bytes. UCX tells a peer that closed
//     from one that died in no other way. Whoever reads it disconnects.
package ucx

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"slices"
	"strings"

	"github.com/gozarr/zarr/transfer/internal/wire"
	"github.com/gozarr/zarr/transfer/ucx/internal/ucp"
)

// ControlTag is the one tag that views cannot have. It spells "GZTRctrl".
const ControlTag uint64 = 0x475a54526374726c

// ErrDisconnected reports that the peer has gone without saying that it was done.
// It died, it gave up a send, or it is a program that only closes its endpoint.
var ErrDisconnected = errors.New("the peer has disconnected")

// Option is a setting of [Listen] or [Dial].
type Option func(*options)

type options struct {
	bare       bool
	maxMessage int
	backlog    int
	settings   []ucp.Setting
	// ownProtocols is set if the user has changed how UCX moves large messages.
	ownProtocols bool
}

// Bare makes an endpoint send nothing under [ControlTag]. Use it when the peer
// is another program: that would keep each header in its memory, or take it for
// an array if it matches any tag. Over shared memory it costs large messages a copy or two.
func Bare() Option { return func(o *options) { o.bare = true } }

// MaxMessage sets the most bytes that a received message may have. A larger one
// gives [transfer.ErrTooLarge], and is skipped. The default is 1 GiB.
func MaxMessage(bytes int) Option { return func(o *options) { o.maxMessage = bytes } }

// Backlog sets the most bytes that an endpoint sets aside. The default is 256 MiB.
//
// A large message stays with its sender until it is asked for. Only when a
// receiver waits for another tag is it set aside, if it fits, which costs it one
// copy. Small ones come unasked: beyond the backlog, only while a call is waiting.
func Backlog(bytes int) Option { return func(o *options) { o.backlog = bytes } }

// Setting overrides one of the settings that "ucx_info -c" lists, as in Setting("TLS", "sm,tcp").
func Setting(name, value string) Option {
	return func(o *options) {
		o.settings = append(o.settings, ucp.Setting{Name: strings.TrimPrefix(name, "UCX_"), Value: value})
	}
}

// configure resolves an address, and opens the context that suits it.
func configure(ctx context.Context, address string, opts []Option) (o options, at netip.AddrPort, c ucp.Context, err error) {
	o = options{maxMessage: wire.DefaultMaxMessage, backlog: wire.DefaultBacklog}
	for _, opt := range opts {
		opt(&o)
	}
	if o.maxMessage < 0 || o.backlog < 0 {
		return o, at, 0, fmt.Errorf("%w: MaxMessage or Backlog is negative", os.ErrInvalid)
	}
	if at, err = resolve(ctx, address); err != nil {
		return o, at, 0, err
	}
	o.ownProtocols = o.value("RNDV_SCHEME") != "" || o.value("RNDV_THRESH") != ""
	c, err = ucp.OpenContext(o.ucxSettings(at.Addr().IsLoopback()))
	return o, at, c, err
}

// resolve refuses IPv6. A connection by it to a device that also has IPv4 corrupts the heap of UCX 1.13 and 1.22.
func resolve(ctx context.Context, address string) (netip.AddrPort, error) {
	host, service, err := net.SplitHostPort(wire.WithHost("tcp", address))
	if err != nil {
		return netip.AddrPort{}, err
	}
	port, err := net.DefaultResolver.LookupPort(ctx, "tcp", service)
	if err != nil {
		return netip.AddrPort{}, err
	}
	found, err := net.DefaultResolver.LookupNetIP(ctx, "ip", host)
	if err != nil {
		return netip.AddrPort{}, err
	}
	first := slices.IndexFunc(found, func(a netip.Addr) bool { return a.Unmap().Is4() })
	if first < 0 {
		return netip.AddrPort{}, fmt.Errorf("UCX needs an IPv4 address: %w", errors.ErrUnsupported)
	}
	return netip.AddrPortFrom(found[first].Unmap(), uint16(port)), nil
}

// Dial connects to a listener. Addresses are as for [Listen].
func Dial(ctx context.Context, address string, opts ...Option) (*Endpoint, error) {
	e, err := dial(ctx, address, opts)
	if err != nil {
		return nil, fmt.Errorf("dial %s: %w", address, err)
	}
	return e, nil
}

func dial(ctx context.Context, address string, opts []Option) (*Endpoint, error) {
	o, at, c, err := configure(ctx, address, opts)
	if err != nil {
		return nil, err
	}
	e, err := newEndpoint(c, o)
	if err != nil {
		return nil, err
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	if err := e.worker.Dial(at); err != nil {
		e.destroy()
		return nil, err
	}
	e.start()
	err = e.await(ctx, 0, e.connected.Done)
	if err == nil && e.received == 0 && !e.peerEnded {
		// A peer that has spoken was reached, even if it has gone again.
		err = e.connected.Err
	}
	if err != nil {
		e.end(net.ErrClosed, 0)
		e.awaitEnd()
		return nil, err
	}
	return e, nil
}
