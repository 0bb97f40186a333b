package virtual_test

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/dataset"
	"github.com/gozarr/zarr/internal/errs"
	"github.com/gozarr/zarr/internal/format/jsondoc"
	"github.com/gozarr/zarr/internal/format/metadata"
	"github.com/gozarr/zarr/internal/virtual"
	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/store"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// counted is an object in memory that counts its reads.
type counted struct {
	data         []byte
	reads, bytes atomic.Int64
}

func (c *counted) Size() int64          { return int64(len(c.data)) }
func (*counted) Version() store.Version { return "1" }
func (*counted) Close() error           { return nil }

func (c *counted) ReadAt(_ context.Context, p []byte, off int64) error {
	c.reads.Add(1)
	c.bytes.Add(int64(len(p)))
	copy(p, c.data[off:][:len(p)])
	return nil
}

func randomFile(size int, remote bool) (*virtual.File, *counted) {
	object := &counted{data: make([]byte, size)}
	_, _ = rand.NewChaCha8([32]byte{}).Read(object.data) // it never fails
	return virtual.NewFile(object, store.Traits{Remote: remote}, "data"), object
}

func member(name string, node *virtual.Node, err error) virtual.Member {
	return virtual.Member{Name: name, Load: func(context.Context) (*virtual.Node, error) { return node, err }}
}

func contiguous(t *testing.T, file *virtual.File, spec metadata.Spec) *virtual.Node {
	t.Helper()
	array, err := virtual.Contiguous(file, 0, spec)
	must(t, err)
	return &virtual.Node{Array: array}
}

func TestInterleavedRecords(t *testing.T) {
	const offset = 5
	for _, c := range []struct{ records, length, stride int }{
		{1, 7, 100}, {9, 7, 7}, {100_000, 3, 20}, {300, 1000, 9000}, {40, 8, 70_000}, {3, 1_100_001, 1_100_004},
	} {
		for _, remote := range []bool{false, true} {
			size := offset + (c.records-1)*c.stride + c.length
			file, object := randomFile(size, remote)
			spec := metadata.Spec{Shape: []int{c.records, c.length}, DType: nd.Uint8}
			array, err := virtual.Interleaved(file, offset, int64(c.stride), spec)
			must(t, err)
			a, err := zarr.Open(t.Context(), virtual.NewStore(file, &virtual.Node{Array: array}), "")
			must(t, err)
			for _, from := range [][2]int{{0, 0}, {c.records / 2, 2}} {
				var want []byte
				for record := from[0]; record < c.records; record++ {
					want = append(want, object.data[offset+record*c.stride:][from[1]:c.length]...)
				}
				sel, err := nd.ParseSelection(fmt.Sprintf("%d:,%d:", from[0], from[1]))
				must(t, err)
				got, err := zarr.Read[uint8](t.Context(), a, sel)
				must(t, err)
				if !bytes.Equal(got.Data, want) {
					t.Errorf("%+v, remote %v: the values from %v differ", c, remote, from)
				}
			}
			if _, err := virtual.Interleaved(file, offset+1, int64(c.stride), spec); !errors.Is(err, errs.ErrDamaged) {
				t.Errorf("%+v: a file that lacks a byte gives %v", c, err)
			}
		}
	}
}

func TestMetadataTakesFewRequests(t *testing.T) {
	file, object := randomFile(6<<20+17, true)
	var readers sync.WaitGroup
	for range 8 {
		readers.Go(func() {
			if _, err := file.Metadata(t.Context(), 5<<20, 100); err != nil {
				t.Error(err)
			}
		})
	}
	readers.Wait()
	values := make([]byte, 70_000)
	must(t, file.ReadAt(t.Context(), values, 5<<20+9))
	if reads := object.reads.Load(); reads != 1 || !bytes.Equal(values, object.data[5<<20+9:][:len(values)]) {
		t.Errorf("one place took %d requests, or gave other bytes", reads)
	}
	for off := int64(0); off < file.Size(); off += 999 {
		n := min(999, file.Size()-off)
		got, err := file.Metadata(t.Context(), off, n)
		if err != nil || !bytes.Equal(got, object.data[off:off+n]) {
			t.Fatalf("at %d: other bytes, or %v", off, err)
		}
	}
	if reads, fetched := object.reads.Load(), object.bytes.Load(); reads > 12 || fetched > file.Size()*11/10 {
		t.Errorf("a scan took %d requests for %d bytes", reads, fetched)
	}
}

func TestMetadataIsBounded(t *testing.T) {
	file, object := randomFile(10<<20, false)
	for range 2 {
		for off := int64(0); off < file.Size(); off += 1 << 20 {
			_, err := file.Metadata(t.Context(), off, 1<<20)
			must(t, err)
		}
	}
	if object.bytes.Load() <= file.Size() {
		t.Error("the whole file was kept")
	}
}

func TestWhatZarrCannotExpressIsNamed(t *testing.T) {
	file, _ := randomFile(8, false)
	array := contiguous(t, file, metadata.Spec{Shape: []int{8}, DType: nd.Uint8})
	array.SetText("units", "\xb0C")
	st := virtual.NewStore(file, &virtual.Node{Members: []virtual.Member{
		member("a/b", array, nil), member("a%2Fb", new(virtual.Node), nil), member("zarr.json", array, nil), member("..", new(virtual.Node), nil),
		member("links", nil, fmt.Errorf("%w: it holds references", errors.ErrUnsupported)),
	}})
	root, err := zarr.OpenGroup(t.Context(), st, "")
	must(t, err)
	var warnings []string
	target := store.Memory()
	must(t, dataset.Copy(t.Context(), target, "", root, dataset.Warn(func(text string) { warnings = append(warnings, text) })))
	for _, want := range []string{`"a/b" is left out`, `"zarr.json" is named "zarr%2Ejson"`, "/links: left out", "references", "U+FFFD"} {
		if !strings.Contains(strings.Join(warnings, "\n"), want) {
			t.Errorf("no warning has %s: %q", want, warnings)
		}
	}
	copied, err := zarr.OpenGroup(t.Context(), target, "")
	must(t, err)
	members, err := copied.Members(t.Context())
	must(t, err)
	var names []string
	for _, m := range members {
		names = append(names, m.Path)
	}
	if !slices.Equal(names, []string{"%2E%2E", "a%2Fb", "zarr%2Ejson"}) {
		t.Errorf("the members are %q", names)
	}
	if _, err := zarr.OpenNode(t.Context(), st, "links"); !errors.Is(err, errors.ErrUnsupported) {
		t.Errorf("opening the member gives %v", err)
	}
}

func TestGroupsInACircle(t *testing.T) {
	root := new(virtual.Node)
	root.Members = []virtual.Member{member("again", root, nil)}
	if _, err := virtual.NewStore(nil, root).Omissions(t.Context(), "", true); !errors.Is(err, errs.ErrLimit) {
		t.Errorf("got %v", err)
	}
}

func TestAFailureIsNoAbsence(t *testing.T) {
	array := virtual.NewRuns(nil, []int{4}, 1, false).Array(metadata.Spec{DType: nd.Uint8}, func(_, _ int64) virtual.Chunk {
		return virtual.Chunk{Compute: func(context.Context) ([]byte, error) { return nil, fs.ErrNotExist }}
	})
	a, err := zarr.Open(t.Context(), virtual.NewStore(nil, &virtual.Node{Array: array}), "")
	must(t, err)
	if got, err := zarr.Read[uint8](t.Context(), a, nd.Select()); err == nil {
		t.Errorf("got %v", got.Data)
	}
}

func TestFillValueAttribute(t *testing.T) {
	narrow := binary.LittleEndian.AppendUint32(nil, math.Float32bits(-99.9))
	for _, c := range []struct {
		dtype       nd.DType
		set         func(*virtual.Node)
		attrs, fill string
		notes       int
	}{
		// The text is what xarray's FillValueCoder makes of this number.
		{nd.Float32, func(n *virtual.Node) { n.SetNumbers("_FillValue", nd.Float32, narrow) }, `{"_FillValue":"AAAAoJn5WMA="}`, "-99.9", 0},
		{nd.Float32, func(n *virtual.Node) { n.SetNumbers("missing_value", nd.Float32, narrow) }, `{"missing_value":-99.9000015258789}`, "<nil>", 0},
		{nd.Int8, func(n *virtual.Node) { n.SetAttribute("_FillValue", -1) }, `{"_FillValue":-1}`, "-1", 0},
		{nd.Int8, func(n *virtual.Node) { n.SetAttribute("_FillValue", 999) }, `{}`, "<nil>", 1},
		{nd.String, func(n *virtual.Node) { n.SetText("_FillValue", "none") }, `{"missing_value":"none"}`, "none", 0},
		{nd.FixedBytes(4), func(n *virtual.Node) { n.SetText("_FillValue", "AAAA") }, `{}`, "[65 65 65 65]", 1},
		{nd.FixedBytes(1), func(n *virtual.Node) { n.SetText("_FillValue", "\x00") }, `{}`, "[]", 0},
	} {
		node := &virtual.Node{Array: &virtual.Array{Spec: metadata.Spec{Shape: []int{1}, Dims: []string{"x"}, DType: c.dtype}}}
		c.set(node)
		node.AdoptFillValue()
		want, err := jsondoc.Parse([]byte(c.attrs))
		must(t, err)
		if !jsondoc.Equal(node.Attrs, want) || fmt.Sprint(node.Array.Spec.Fill) != c.fill || len(node.Notes) != c.notes {
			t.Errorf("%v, want %s: got %v, the fill value %v and the notes %q", c.dtype, c.attrs, node.Attrs, node.Array.Spec.Fill, node.Notes)
		}
	}
}

func TestACopyFailsIfTheFileChanges(t *testing.T) {
	for _, size := range []int64{4, 9} {
		dir := t.TempDir()
		must(t, os.WriteFile(filepath.Join(dir, "data"), []byte("12345678"), 0o666))
		file, err := virtual.OpenFile(t.Context(), store.Local(dir), "data", "data")
		must(t, err)
		defer file.Close()
		a, err := zarr.Open(t.Context(), virtual.NewStore(file, contiguous(t, file, metadata.Spec{Shape: []int{8}, DType: nd.Uint8})), "")
		must(t, err)
		must(t, os.Truncate(filepath.Join(dir, "data"), size))
		target := store.Memory()
		if err := dataset.Copy(t.Context(), target, "", a); !errors.Is(err, errs.ErrChanged) {
			t.Errorf("at %d bytes: got %v", size, err)
		}
		if _, err := zarr.Open(t.Context(), target, ""); err == nil {
			t.Errorf("at %d bytes: the target opens", size)
		}
	}
}
