package transfer

import (
	"bytes"
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"math/big"
	"net"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/gozarr/zarr/internal/testing/must"
	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/shm"
)

var transports = []string{"tcp", "tls", "unix"}

func second[T any](_ T, err error) error { return err }

// soon returns a context for a call that must not succeed.
func soon(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
	t.Cleanup(cancel)
	return ctx
}

// certificate is the same in every process.
func certificate() (server, client *tls.Config) {
	key := ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))
	template := &x509.Certificate{
		SerialNumber: big.NewInt(1), NotAfter: time.Date(2200, 1, 1, 0, 0, 0, 0, time.UTC), IPAddresses: []net.IP{{127, 0, 0, 1}},
	}
	der := must.Get(x509.CreateCertificate(rand.Reader, template, template, key.Public(), key))
	roots := x509.NewCertPool()
	roots.AddCert(must.Get(x509.ParseCertificate(der)))
	return &tls.Config{Certificates: []tls.Certificate{{Certificate: [][]byte{der}, PrivateKey: key}}}, &tls.Config{RootCAs: roots}
}

func listen(t testing.TB, transport string, opts ...Option) *Listener {
	network, address := transport, ""
	switch transport {
	case "tls":
		server, _ := certificate()
		network, opts = "tcp", append(opts, TLS(server))
	case "unix":
		dir := must.Get(os.MkdirTemp("", "t")) // a test's own folder may be too long a name
		t.Cleanup(func() { must.ErrorIs(t, os.RemoveAll(dir), nil) })
		address = filepath.Join(dir, "s")
	}
	l := must.Get(Listen(network, address, opts...))
	t.Cleanup(func() { must.ErrorIs(t, l.Close(), nil) })
	return l
}

func dial(transport, address string) (*Endpoint, error) {
	if transport == "tls" {
		_, client := certificate()
		return Dial(context.Background(), "tcp", address, TLS(client))
	}
	return Dial(context.Background(), transport, address)
}

// pair returns two connected endpoints, of which the receiver has the options.
func pair(t testing.TB, transport string, opts ...Option) (sender, receiver *Endpoint) {
	l, dialled := listen(t, transport, opts...), make(chan *Endpoint)
	go func() { dialled <- must.Get(dial(transport, l.Addr().String())) }()
	receiver = must.Get(l.Accept(t.Context()))
	sender = <-dialled
	t.Cleanup(func() { _, _ = receiver.Close(), sender.Close() })
	return sender, receiver
}

func eachTransport(t *testing.T, test func(t *testing.T, transport string)) {
	for _, transport := range transports {
		t.Run(transport, func(t *testing.T) { test(t, transport) })
	}
}

// sendAll sends the views in the background, each tagged with its position, and then yields the outcome.
func sendAll(ctx context.Context, e *Endpoint, views ...nd.View) <-chan error {
	done := make(chan error, 1)
	go func() {
		var err error
		for tag, v := range views {
			err = errors.Join(err, e.Send(ctx, uint64(tag), v))
		}
		done <- err
	}()
	return done
}

func counting(shape ...int) nd.View {
	v := must.Get(nd.New(nd.Int32, shape...))
	data := must.Get(nd.Data[int32](v))
	for i := range data {
		data[i] = int32(i)
	}
	return v
}

func equal(a, b nd.View) bool {
	if a.DType().Packed() != b.DType().Packed() || !slices.Equal(a.Shape(), b.Shape()) {
		return false
	}
	x, y := must.Get(must.Get(a.Clone()).Elements()), must.Get(must.Get(b.Clone()).Elements())
	return bytes.Equal(x.Bytes, y.Bytes) && slices.Equal(x.Strings, y.Strings) && slices.EqualFunc(x.Blobs, y.Blobs, bytes.Equal)
}

func describe(v nd.View) string {
	flat, values := must.Get(must.Get(v.Clone()).Reshape(v.Len())), make([]any, v.Len())
	for i := range values {
		values[i] = must.Get(flat.At(i))
	}
	return fmt.Sprint(v.DType(), v.Shape(), values)
}

type record struct {
	Flag  uint8
	Inner [2]struct {
		Small int16
		Large float64
	}
}

func records() nd.View {
	data := make([]record, 3)
	for i := range data {
		data[i].Flag, data[i].Inner[0].Small, data[i].Inner[1].Large = uint8(i), int16(-i), float64(i)/2
	}
	return must.Get(nd.ViewOf(data, 3))
}

func segment(t testing.TB, size int) *shm.Segment {
	seg, err := shm.New(size)
	if errors.Is(err, errors.ErrUnsupported) {
		t.Skip(err)
	}
	t.Cleanup(func() { must.ErrorIs(t, seg.Close(), nil) })
	return must.Get(seg, err)
}

// shared returns a copy of v some way into a new segment.
func shared(t testing.TB, v nd.View) nd.View {
	buffer := segment(t, 64+v.Len()*v.DType().Size()).Buffer()
	out := must.Get(must.Get(buffer.Slice(64, buffer.Len())).View(v.DType(), v.Shape()...))
	must.ErrorIs(t, nd.Copy(out, v), nil)
	return out
}
