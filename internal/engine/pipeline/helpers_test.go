package pipeline

import (
	"testing"

	"github.com/gozarr/zarr/internal/format/metadata"
	"github.com/gozarr/zarr/internal/testing/must"
	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/store"
)

var (
	usual = Settings{Memory: 1 << 30, MaxChunkBytes: 16 << 30}
	all   = nd.Select()
)

// remote is a store that is read as those on a network are.
type remote struct{ store.Writer }

func (remote) Traits() store.Traits {
	return store.Traits{Remote: true, Reads: 8, Writes: 8, MergeGap: 1 << 10}
}

func layoutOf(spec metadata.Spec) metadata.Layout {
	if spec.Format == 0 {
		spec.Format = 3
	}
	return must.Get(spec.Node("")).Array.Layout
}

// create returns the pipeline of an empty array in memory.
func create(spec metadata.Spec, settings Settings) *Pipeline {
	return must.Get(New(store.Memory(), "", layoutOf(spec), settings))
}

// variant is a way to read an array.
type variant struct {
	store    store.Store
	settings Settings
}

// everyPath returns the general path, and each way to use the shortcuts.
func everyPath(st store.Writer) map[string]variant {
	general, cached, single := usual, usual, usual
	general.GeneralPath = true
	cached.Cache = NewCache(1 << 20)
	single.Workers = 1
	return map[string]variant{
		"general": {st, general}, "tuned": {st, usual}, "cached": {st, cached}, "one worker": {st, single}, "remote": {remote{st}, usual},
	}
}

func (p *Pipeline) resolve(sel nd.Selection) nd.Region { return must.Get(sel.Resolve(p.Shape, nil)) }

func write[T any](t testing.TB, p *Pipeline, sel nd.Selection, values ...T) {
	t.Helper()
	region := p.resolve(sel)
	if err := p.Write(t.Context(), region, must.Get(nd.ViewOf(values, region.Shape()...)), true); err != nil {
		t.Fatal(err)
	}
}

func read[T any](t testing.TB, p *Pipeline, sel nd.Selection) []T {
	t.Helper()
	region := p.resolve(sel)
	v := must.Get(nd.New(p.DType, region.Shape()...))
	if err := p.Read(t.Context(), region, v); err != nil {
		t.Fatal(err)
	}
	return must.Get(nd.Data[T](v))
}
