package ucp

import (
	"encoding/binary"
	"net/netip"
	"runtime"
	"syscall"
)

// ConnRequest is a ucp_conn_request_h.
type ConnRequest uintptr

func onRequest(request, worker uintptr) {
	if w, ok := workers.Load(worker); ok {
		w := w.(*Worker)
		w.Requests = append(w.Requests, ConnRequest(request))
	}
}

func onError(worker, _, status uintptr) {
	if w, ok := workers.Load(worker); ok {
		w.(*Worker).Failure = Status(status)
	}
}

// Listen starts to gather Requests, and returns the address that was bound.
func (w *Worker) Listen(address netip.AddrPort) (netip.AddrPort, error) {
	var pinner runtime.Pinner
	defer pinner.Unpin()
	params := listenerParams{
		fieldMask: listenerAddress | listenerHandler,
		address:   encodeAddress(address, &pinner),
		onRequest: handler{c.onRequest, w.handle},
	}
	switch status := c.listenerCreate(w.handle, &params, &w.listener); status {
	case statusOK:
	case statusBusy:
		return address, syscall.EADDRINUSE
	default:
		return address, status
	}
	attr := listenerAttr{fieldMask: listenerAttrAddress}
	err := c.listenerQuery(w.listener, &attr).err()
	return netip.AddrPortFrom(address.Addr(), attr.address.decode().Port()), err
}

// Reject refuses a request of this worker's listener.
func (w *Worker) Reject(request ConnRequest) {
	_ = c.listenerReject(w.listener, request) // fails only if the peer has gone
}

// Dial starts to connect to a listener.
func (w *Worker) Dial(address netip.AddrPort) error {
	var pinner runtime.Pinner
	defer pinner.Unpin()
	return w.connect(endpointParams{
		fieldMask: endpointFlags | endpointAddress | endpointErrorMode,
		flags:     flagClientServer,
		address:   encodeAddress(address, &pinner),
		errorMode: errorModePeer,
	})
}

// Accept uses up a request of another worker, which must not be in use meanwhile.
// It takes the peer's mode of handling failures, since UCX refuses ends that differ.
func (w *Worker) Accept(request ConnRequest) error {
	return w.connect(endpointParams{fieldMask: endpointRequest, request: request})
}

func (w *Worker) connect(params endpointParams) error {
	params.fieldMask |= endpointErrorHandler
	params.onError = handler{c.onError, w.handle}
	return c.endpointCreate(w.handle, &params, &w.endpoint).err()
}

// Addresses returns those of the connection's two ends.
func (w *Worker) Addresses() (local, remote netip.AddrPort, err error) {
	attr := endpointAttr{fieldMask: endpointAttrLocal | endpointAttrRemote}
	err = c.endpointQuery(w.endpoint, &attr).err()
	return attr.local.decode(), attr.remote.decode(), err
}

// decode returns the address in a sockaddr_in.
func (s *sockaddr) decode() netip.AddrPort {
	return netip.AddrPortFrom(netip.AddrFrom4([4]byte(s.bytes[4:])), binary.BigEndian.Uint16(s.bytes[2:]))
}

// encodeAddress returns the sockaddr_in of an IPv4 address.
func encodeAddress(address netip.AddrPort, pinner *runtime.Pinner) socketAddress {
	const size = 16
	encoded := new(sockaddr)
	pinner.Pin(encoded)
	binary.NativeEndian.PutUint16(encoded.bytes[:], syscall.AF_INET)
	binary.BigEndian.PutUint16(encoded.bytes[2:], address.Port())
	copy(encoded.bytes[4:], address.Addr().AsSlice())
	return socketAddress{encoded, size}
}
