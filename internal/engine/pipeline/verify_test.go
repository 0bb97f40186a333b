package pipeline

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/gozarr/zarr/codec"
	"github.com/gozarr/zarr/internal/errs"
	"github.com/gozarr/zarr/internal/format/metadata"
	"github.com/gozarr/zarr/internal/testing/must"
	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/store"
)

// verify returns the pieces that Verify passes on.
func verify(t *testing.T, p *Pipeline, coords []int) (pieces [][]byte, err error) {
	object, _, err := p.OpenStored(t.Context(), coords, store.Range{})
	must.Do(err)
	defer object.Close()
	err = p.Verify(t.Context(), coords, object, func(piece []byte) error {
		pieces = append(pieces, bytes.Clone(piece))
		return nil
	})
	return pieces, err
}

func fillRandomly(t *testing.T, r *rand.Rand, p *Pipeline) {
	values := make([]int32, must.Get(nd.New(nd.Int32, p.Shape...)).Len())
	for i := range values {
		values[i] = r.Int32()
	}
	write(t, p, all, values...)
}

func TestVerifyPassesSoundObjectsAndFailsWhereAReadDoes(t *testing.T) {
	for seed := range uint64(300) {
		r := rand.New(rand.NewPCG(seed, 1))
		spec := randomSpec(r)
		spec.Shape = spec.Chunks
		settings := usual
		settings.GeneralPath = true // a shortcut may read only some of an object
		p := create(spec, usual)
		general := must.Get(New(p.store, "", p.Layout, settings))
		origin := make([]int, len(p.Shape))
		fillRandomly(t, r, p)
		stored := must.Get(p.ReadStored(t.Context(), origin))
		must.Equal(t, bytes.Join(must.Get(verify(t, p, origin)), nil), stored)

		if at := r.IntN(len(stored)); r.IntN(2) == 0 {
			stored[at] ^= 1 << r.IntN(8)
		} else {
			stored = stored[:at]
		}
		must.Do(p.WriteStored(t.Context(), origin, stored))
		pieces, err := verify(t, p, origin)
		readErr := general.Read(t.Context(), p.resolve(all), must.Get(nd.New(p.DType, p.Shape...)))
		if errors.Is(err, errs.ErrDamaged) != errors.Is(readErr, errs.ErrDamaged) || err != nil && pieces != nil {
			t.Errorf("seed %d: Verify passed on %d pieces with %v, and a read gave %v", seed, len(pieces), err, readErr)
		}
	}
}

func TestVerifyStopsALargeShardBeforeItsDamage(t *testing.T) {
	const elements = 3 * VerifyPieceBytes / 4
	spec := metadata.Spec{Shape: []int{elements}, DType: nd.Int32, Chunks: []int{elements / 48}, Shards: []int{elements}, Codecs: []codec.Spec{{Name: "crc32c"}}}
	p, origin := create(spec, usual), []int{0}
	fillRandomly(t, rand.New(rand.NewPCG(1, 2)), p)
	stored := must.Get(p.ReadStored(t.Context(), origin))
	pieces := must.Get(verify(t, p, origin))
	isTooLarge := func(piece []byte) bool { return len(piece) > VerifyPieceBytes }
	if slices.ContainsFunc(pieces, isTooLarge) || !bytes.Equal(bytes.Join(pieces, nil), stored) {
		t.Errorf("the %d pieces are too large, or do not make up the shard", len(pieces))
	}

	at := len(stored) / 2
	stored[at]++
	must.Do(p.WriteStored(t.Context(), origin, stored))
	pieces, err := verify(t, p, origin)
	must.Fail(t, err, errs.ErrDamaged, "inner chunk")
	if passed := len(bytes.Join(pieces, nil)); passed == 0 || passed > at {
		t.Errorf("passed on %d bytes, with damage at %d", passed, at)
	}
}
