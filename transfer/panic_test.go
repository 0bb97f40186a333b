package transfer

import (
	"crypto/tls"
	"io"
	"net"
	"testing"

	"github.com/gozarr/zarr/internal/testing/must"
	"github.com/gozarr/zarr/nd"
)

func panicOf(call func() error) (cause any) {
	defer func() { cause = recover() }()
	_ = call() // only a panic counts
	return nil
}

func TestAPanicInTheHandshakeReachesTheCaller(t *testing.T) {
	config := &tls.Config{GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) { panic("no certificate") }}
	l, dialled := listen(t, "tcp", TLS(config)), make(chan error)
	go func() { dialled <- second(dial("tls", l.Addr().String())) }()
	e := must.Get(l.Accept(t.Context()))
	defer e.Close()
	if err := <-dialled; err == nil {
		t.Error("the peer is connected")
	}
	if cause := panicOf(func() error { return second(e.Receive(t.Context(), 0, nil)) }); cause != "no certificate" {
		t.Errorf("Receive panicked with %v", cause)
	}
}

// panicking is a connection that panics once, when a read would pass so many bytes.
type panicking struct {
	*net.TCPConn
	after int
}

func (c *panicking) Read(b []byte) (int, error) {
	if c.after >= 0 && len(b) > c.after {
		must.Get(c.TCPConn.Read(b[:c.after]))
		c.after = -1
		panic("half way")
	}
	n, err := c.TCPConn.Read(b)
	c.after -= n
	return n, err
}

// panickingMemory is host memory that panics once a connection has been written to.
type panickingMemory struct {
	data []byte
	out  *outbox
}

func (m panickingMemory) Space() nd.Space { return nd.Host }
func (m panickingMemory) Len() int        { return len(m.data) }

func (m panickingMemory) Bytes() ([]byte, error) {
	if m.out.begun {
		panic("half way")
	}
	return m.data, nil
}

func TestAPanicInsideAMessageEndsSending(t *testing.T) {
	sender, receiver := pair(t, "tcp")
	// Every other byte makes two pieces.
	const size = 4<<20 + 100
	whole := must.Get(nd.BufferOf(panickingMemory{make([]byte, 2*size), &sender.out}).View(nd.Uint8, size, 2))
	v := must.Get(whole.Slice(nd.Select(nd.Span(0, size), nd.At(0))))
	received := make(chan error)
	go func() { received <- second(receiver.Receive(t.Context(), 0, nil)) }()
	if cause := panicOf(func() error { return sender.Send(t.Context(), 0, v) }); cause != "half way" {
		t.Fatalf("Send panicked with %v", cause)
	}
	must.ErrorIs(t, sender.Send(t.Context(), 0, counting(100)), net.ErrClosed)
	must.ErrorIs(t, <-received, io.ErrUnexpectedEOF)
}

func TestAPanicInsideAMessageEndsReceiving(t *testing.T) {
	sender, receiver := pair(t, "tcp")
	receiver.in.conn = &panicking{receiver.conn.(*net.TCPConn), 1000}
	must.ErrorIs(t, <-sendAll(t.Context(), sender, counting(1000), counting(1)), nil)
	if cause := panicOf(func() error { return second(receiver.Receive(t.Context(), 0, nil)) }); cause != "half way" {
		t.Fatalf("Receive panicked with %v", cause)
	}
	must.ErrorIs(t, second(receiver.Receive(t.Context(), 1, nil)), net.ErrClosed)
}
