package blocks

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"testing"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/codec"
	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/store"
)

// endless is a pipe that never ends.
type endless struct{}

func (endless) Read(p []byte) (int, error) { return len(p), nil }

func TestPipeOfTheWrongSizeIsRefusedAtOnce(t *testing.T) {
	const count = spoolMemoryBytes + 1000
	for _, pipe := range []io.Reader{io.LimitReader(endless{}, count-1), io.LimitReader(endless{}, count+1), endless{}} {
		if _, err := Raw(t.Context(), pipe, nd.Uint8, []int{count}); !errors.Is(err, nd.ErrShape) {
			t.Errorf("got %v", err)
		}
	}
	data := bytes.Repeat([]byte("0123456"), count/7)
	in, err := Raw(t.Context(), bytes.NewReader(data), nd.Uint8, []int{len(data)})
	check(t, err)
	defer in.Close()
	got := make([]byte, len(data))
	view, err := nd.ViewOf(got, len(got))
	check(t, errors.Join(err, in.Next(t.Context(), view)))
	if !bytes.Equal(got, data) {
		t.Error("the temporary file changed the values")
	}
}

func TestRehearsalFindsAValueThatDoesNotFitAndStoresNothing(t *testing.T) {
	ctx := t.Context()
	narrow := codec.Spec{Name: "numcodecs.astype", Config: codec.Config{"encode_dtype": "|u1", "decode_dtype": "<u2"}}
	a, err := zarr.Create(ctx, store.Memory(), "", zarr.Spec{Shape: []int{4}, DType: nd.Uint16, Chunks: []int{1}, Shards: []int{2}, Codecs: []codec.Spec{narrow}})
	check(t, err)
	for last, want := range map[byte]error{0: nil, 1: nd.ErrType} {
		in, err := Raw(ctx, bytes.NewReader([]byte{1, 0, 2, 0, 3, 0, 4, last}), nd.Uint16, a.Shape())
		check(t, err)
		if err := Rehearse(ctx, a, nd.Select(), in, LimitsFor(a)); !errors.Is(err, want) {
			t.Errorf("got %v, want %v", err, want)
		}
	}
	stored, err := zarr.Read[uint16](ctx, a, nd.Select())
	if check(t, err); !slices.Equal(stored.Data, make([]uint16, 4)) {
		t.Errorf("the rehearsal stored %v", stored.Data)
	}
}
