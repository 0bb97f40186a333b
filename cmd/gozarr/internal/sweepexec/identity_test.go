//go:build unix

package sweepexec

import (
	"errors"
	"testing"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/store"
	"github.com/gozarr/zarr/sweep"
)

func newValues(t *testing.T, attrs zarr.Attrs) *zarr.Array {
	t.Helper()
	values, err := zarr.Create(t.Context(), store.Memory(), "", zarr.Spec{Shape: []int{1}, DType: nd.Bytes, Attrs: attrs})
	if err != nil {
		t.Fatal(err)
	}
	return values
}

func identify(t *testing.T, values *zarr.Array, args ...string) *Identity {
	t.Helper()
	id, err := (&Program{args: args}).Identify(values)
	if err != nil {
		t.Fatal(err)
	}
	return id
}

func TestOfProgramsThatStartTogetherTheFirstResultWins(t *testing.T) {
	values := newValues(t, nil)
	first, same, other := identify(t, values, "echo", "1"), identify(t, values, "echo", "1"), identify(t, values, "echo", "2")
	if err := errors.Join(first.Check(), same.Check(), other.Check()); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		id   *Identity
		want error
	}{{first, nil}, {other, ErrOtherProgram}, {same, nil}} {
		if _, err := c.id.Compute(t.Context(), sweep.Cell{}); !errors.Is(err, c.want) {
			t.Errorf("%q: got error %v, want %v", c.id.program.args, err, c.want)
		}
	}
}

func TestFrozenIdentity(t *testing.T) {
	// The hash was computed with Python's hashlib.
	sample := map[string]any{"version": 1, "salt": "2LKWYNV5HZ4RTD6Q3JXB7CMAEF", "hash": "d4e64762af044778bec4e968cf5fbfb0f9c1b5450a64a14712e73be67b0f55a3"}
	values := newValues(t, zarr.Attrs{identityKey: sample})
	if err := identify(t, values, "echo", "{x}", "1").Check(); err != nil {
		t.Error(err)
	}
	if err := identify(t, values, "echo", "{x} 1").Check(); !errors.Is(err, ErrOtherProgram) {
		t.Errorf("other arguments: %v", err)
	}
	sample["version"] = 2
	if err := identify(t, newValues(t, zarr.Attrs{identityKey: sample}), "echo", "{x}", "1").Replace(t.Context()); err == nil {
		t.Error("a later version was accepted")
	}
}
