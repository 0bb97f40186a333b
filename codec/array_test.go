package codec_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"testing"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/codec"
	"github.com/gozarr/zarr/internal/testing/testenv"
	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/store"
)

func (b *bound) view(t *testing.T, chunk []byte) nd.View {
	view, err := nd.New(b.in.DType, b.in.Shape...)
	if err != nil {
		t.Fatal(err)
	}
	to, _ := view.Elements()
	from := b.elements(chunk)
	copy(to.Bytes, from.Bytes)
	copy(to.Strings, from.Strings)
	copy(to.Blobs, from.Blobs)
	return view
}

// layouts returns arrays of the sample's shape that use its codec.
func (s sample) layouts(dtype nd.DType) (specs []zarr.Spec) {
	for _, format := range []int{2, 3} {
		spec := zarr.Spec{Format: format, Shape: s.Shape, DType: dtype, Chunks: []int{4, 6, 3}[:len(s.Shape)], Codecs: []codec.Spec{{Name: s.Name, Config: s.Config}}}
		// Python decodes the chunk of these without zarr-python, or the settings hold its shape.
		if slices.Contains([]string{"json2", "msgpack2", "categorize", "vlen-array", "imagecodecs_bitshuffle", "imagecodecs_delta"}, s.Name) {
			spec.Chunks = s.Shape
		} else if format == 3 {
			sharded := spec
			sharded.Shards = []int{8, 12, 3}[:len(s.Shape)]
			specs = append(specs, sharded)
		}
		specs = append(specs, spec)
	}
	return specs
}

// Each codec is tried in both formats: what is not refused must be readable.
func TestPythonReadsArraysThatWeCreate(t *testing.T) {
	t.Parallel()
	testenv.Python(t, "zarr")
	root, ctx := t.TempDir(), t.Context()
	var cases []map[string]any
	for i, s := range samples {
		b := s.bind(t)
		values := sampleChunk(t, b)
		for j, spec := range s.layouts(b.in.DType) {
			folder := fmt.Sprintf("%d.%d-%s-v%d", i, j, s.Name, spec.Format)
			st := store.Local(filepath.Join(root, folder), store.NoSync())
			a, err := zarr.Create(ctx, st, "", spec)
			if errors.Is(err, codec.ErrUnsupported) && spec.Format != s.Format {
				continue
			}
			if err != nil {
				t.Errorf("%s: %v", folder, err)
				continue
			}
			back, _ := nd.New(spec.DType, spec.Shape...)
			err = errors.Join(a.Write(ctx, nd.Select(), b.view(t, values)), a.Read(ctx, nd.Select(), back))
			got, _ := back.Elements()
			if want := b.elements(values); err != nil || !bytes.Equal(got.Bytes, want.Bytes) ||
				!slices.Equal(got.Strings, want.Strings) || !slices.EqualFunc(got.Blobs, want.Blobs, bytes.Equal) {
				t.Errorf("%s reads differently: %v", folder, err)
			}
			writeFile(t, values, root, folder, "read")
			// The peer lacks these registered extensions, and the package wavpack-numcodecs.
			extensions := []string{"packbits", "bitround", "reshape", "cast_value", "conditional", "n5_default", "zfp"}
			if (spec.Format == 2 || !slices.Contains(extensions, s.Name)) && s.Name != "wavpack" {
				cases = append(cases, map[string]any{"folder": folder, "key": "0.0.0", "write": "readable", "tolerance": 0})
			}
		}
	}
	list, _ := json.Marshal(cases)
	writeFile(t, list, root, "cases.json")
	checkPythonReads(t, "codecs", root)
}
