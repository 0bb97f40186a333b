package ucx_test

import (
	"bytes"
	"context"
	"errors"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/gozarr/zarr/internal/testing/must"
	"github.com/gozarr/zarr/internal/testing/testproc"
	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/transfer/ucx"
	"github.com/gozarr/zarr/transfer/ucx/internal/ucptest"
)

// large is a number of int32 values that UCX sends only when they are asked for.
const large = 1 << 20

// roles are what other processes of the test's binary can do.
var roles = map[string]func([]string) error{}

func TestMain(m *testing.M) {
	check(os.Setenv("UCX_NET_DEVICES", "lo"))
	testproc.Main(m, roles)
}

func second[T any](_ T, err error) error { return err }

// soon returns a context for a call that must not succeed.
func soon(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
	t.Cleanup(cancel)
	return ctx
}

// duringSend returns a context that ends once a Send is waiting.
func duringSend(t *testing.T, e *ucx.Endpoint) context.Context {
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		defer cancel()
		for !e.Sending() && ctx.Err() == nil {
			time.Sleep(time.Millisecond)
		}
	}()
	return ctx
}

// contexts returns one that can end and one that cannot, since they receive in different ways.
func contexts(t *testing.T) []context.Context {
	return []context.Context{t.Context(), context.Background()}
}

func over(transport string) ucx.Option { return ucx.Setting("TLS", transport) }

func eachTransport(t *testing.T, test func(t *testing.T, transport string)) {
	ucptest.Need(t)
	for _, transport := range []string{"sm", "tcp"} {
		t.Run(transport, func(t *testing.T) { test(t, transport) })
	}
}

func listen(t testing.TB, opts ...ucx.Option) *ucx.Listener {
	l := must.Get(ucx.Listen("", opts...))
	t.Cleanup(func() { must.ErrorIs(t, l.Close(), nil) })
	return l
}

func closing(t testing.TB, e *ucx.Endpoint) *ucx.Endpoint {
	t.Cleanup(func() { must.ErrorIs(t, e.Close(), nil) })
	return e
}

// pair returns two connected endpoints, whose listener is closed.
func pair(t testing.TB, opts ...ucx.Option) (sender, receiver *ucx.Endpoint) {
	l := listen(t, opts...)
	sender = closing(t, must.Get(ucx.Dial(t.Context(), l.Addr().String(), opts...)))
	receiver = closing(t, must.Get(l.Accept(t.Context())))
	must.ErrorIs(t, l.Close(), nil)
	return sender, receiver
}

func background(run func() error) <-chan error {
	done := make(chan error, 1)
	go func() { done <- run() }()
	return done
}

// sendAll sends the views in the background, each tagged with its position, and then yields the outcome.
func sendAll(ctx context.Context, e *ucx.Endpoint, views ...nd.View) <-chan error {
	return background(func() (err error) {
		for tag, v := range views {
			err = errors.Join(err, e.Send(ctx, uint64(tag), v))
		}
		return err
	})
}

func counting(shape ...int) nd.View {
	v := zeros(shape...)
	data := must.Get(nd.Data[int32](v))
	for i := range data {
		data[i] = int32(i)
	}
	return v
}

func zeros(shape ...int) nd.View { return must.Get(nd.New(nd.Int32, shape...)) }

func equal(a, b nd.View) bool {
	if a.DType().Packed() != b.DType().Packed() || !slices.Equal(a.Shape(), b.Shape()) {
		return false
	}
	x, y := must.Get(must.Get(a.Clone()).Elements()), must.Get(must.Get(b.Clone()).Elements())
	return bytes.Equal(x.Bytes, y.Bytes) && slices.Equal(x.Strings, y.Strings) && slices.EqualFunc(x.Blobs, y.Blobs, bytes.Equal)
}

func wantEqual(t testing.TB, got, want nd.View) {
	t.Helper()
	if !equal(got, want) {
		t.Errorf("got a %v that is not the wanted %v", got, want)
	}
}
