package hdf5store_test

import (
	"bytes"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/internal/errs"
	"github.com/gozarr/zarr/internal/format/jsondoc"
	"github.com/gozarr/zarr/internal/numeric/lookup3"
	"github.com/gozarr/zarr/internal/testing/must"
	"github.com/gozarr/zarr/internal/virtual"
	"github.com/gozarr/zarr/internal/virtual/hdf5store"
	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/store"
)

// sample returns a file that testdata/generate.py wrote.
func sample(name string) []byte {
	compressed := must.Get(os.ReadFile(filepath.Join("testdata", name+".gz")))
	return must.Get(io.ReadAll(must.Get(gzip.NewReader(bytes.NewReader(compressed)))))
}

// inMemory is a store in which every key is one file.
type inMemory []byte

func (m inMemory) Open(context.Context, string, store.Range) (store.Object, error) { return m, nil }
func (m inMemory) Size() int64                                                     { return int64(len(m)) }
func (inMemory) Version() store.Version                                            { return "1" }
func (inMemory) Close() error                                                      { return nil }

func (m inMemory) ReadAt(_ context.Context, p []byte, off int64) error {
	_, err := io.ReadFull(bytes.NewReader(m[off:]), p)
	return err
}

func open(ctx context.Context, data []byte) (*virtual.Store, error) {
	file, err := virtual.OpenFile(ctx, inMemory(data), "file", "file")
	if err != nil {
		return nil, err
	}
	source, err := hdf5store.Open(ctx, file)
	if err != nil {
		return nil, err
	}
	return virtual.NewStore(file, source), nil
}

// node is what a peer reads. A group has only members.
type node struct {
	Shape   []int
	Hash    string
	Dims    []string
	Members []string
}

func readArray(ctx context.Context, st store.Store, path string) (node, error) {
	array, err := zarr.Open(ctx, st, path)
	if err != nil {
		return node{}, err
	}
	view := must.Get(nd.New(array.DType(), array.Shape()...))
	if err := array.Read(ctx, nd.Select(), view); err != nil {
		return node{}, err
	}
	elements := must.Get(view.Elements())
	data := elements.Bytes
	for _, text := range elements.Strings {
		data = append(append(data, text...), 0)
	}
	return node{Shape: array.Shape(), Hash: fmt.Sprintf("%.8x", sha256.Sum256(data)), Dims: array.Dims()}, nil
}

func members(ctx context.Context, st store.Lister, path string) (names []string) {
	for entry, err := range st.List(ctx, path, false) {
		if must.Get(entry, err).Folder {
			names = append(names, entry.Key[strings.LastIndex(entry.Key, "/")+1:])
		}
	}
	slices.Sort(names)
	return names
}

func TestFilesReadAsInPeers(t *testing.T) {
	var expected map[string]map[string]node
	if err := json.Unmarshal(must.Get(os.ReadFile("testdata/expected.json")), &expected); err != nil {
		t.Fatal(err)
	}
	for name, nodes := range expected {
		st := must.Get(open(t.Context(), sample(name)))
		for path, want := range nodes {
			if want.Members != nil {
				if got := members(t.Context(), st, path); !slices.Equal(got, want.Members) {
					t.Errorf("%s/%s has the members %q, want %q", name, path, got, want.Members)
				}
				continue
			}
			got, err := readArray(t.Context(), st, path)
			if err != nil || got.Hash != want.Hash || !slices.Equal(got.Shape, want.Shape) || want.Dims != nil && !slices.Equal(got.Dims, want.Dims) {
				t.Errorf("%s/%s is %v, %v; want %v", name, path, got, err, want)
			}
		}
	}
}

func TestListingsAgreeWithLookups(t *testing.T) {
	for name, counts := range map[string]map[string]int{
		"crowd.h5":    {"fixed": 6, "extensible": 6, "tree": 6400},
		"earliest.h5": {"layouts/both": 16, "layouts/unwritten": 0, "types/array": 2},
		"latest.h5":   {"layouts/fixed": 16, "layouts/first_gzip": 16, "layouts/last": 16, "layouts/implicit": 9, "layouts/single": 1},
	} {
		st := must.Get(open(t.Context(), sample(name)))
		for path, want := range counts {
			keys := map[string]bool{}
			for entry, err := range st.List(t.Context(), path+"/c", true) {
				keys[must.Get(entry, err).Key] = true
				if object, err := st.Open(t.Context(), entry.Key, store.Range{}); err != nil || object.Size() != entry.Size {
					t.Errorf("%s: %s is listed with %d bytes: %v", name, entry.Key, entry.Size, err)
				}
			}
			if len(keys) != want {
				t.Errorf("%s/%s lists %d chunks, want %d", name, path, len(keys), want)
			}
		}
	}
}

func TestWhatCannotBeReadIsNamed(t *testing.T) {
	for _, name := range []string{"earliest.h5", "latest.h5"} {
		st := must.Get(open(t.Context(), sample(name)))
		omissions := must.Get(st.Omissions(t.Context(), "", true))
		for member, cause := range map[string]string{
			"loop": "loop", "dangling": "nowhere", "root": "leads back", "external": "other.h5:/v", "null": "null",
			"stored_outside": "external files", "ragged": "variable length", "references": "references",
		} {
			_, err := readArray(t.Context(), st, "odd/"+member)
			if !errors.Is(err, errors.ErrUnsupported) || !strings.Contains(err.Error(), cause) {
				t.Errorf("%s: reading %s gives %v", name, member, err)
			}
			if !slices.ContainsFunc(omissions, func(o virtual.Omission) bool { return o.Path == "odd/"+member && strings.Contains(o.Text, cause) }) {
				t.Errorf("%s: %s is not among %q", name, member, omissions)
			}
		}
		if got := members(t.Context(), st, "odd"); !slices.Equal(got, []string{"scaled", "soft"}) {
			t.Errorf("%s: the members are %q", name, got)
		}
		if _, err := zarr.Open(t.Context(), st, "types/named"); !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("%s: a named type gives %v", name, err)
		}
	}
}

func TestDocuments(t *testing.T) {
	for _, c := range []struct{ file, path, field, want string }{
		{"latest.h5", "odd", "attributes", `{"flag":true,"matrix":[[1,2],[3,4]],"record":{"n":1,"x":0.5},"texts":["Ω",""]}`},
		{"earliest.h5", "odd/soft", "dimension_names", `["x",null]`},
		{"earliest.h5", "scales/x", "attributes", `{"NAME":"distance"}`},
		{"latest.h5", "layouts/stated_fill", "fill_value", `-9`},
		{"latest.h5", "layouts/other_fill", "fill_value", `0`},
		{"netcdf.nc", ".", "attributes", `{"history":"made"}`},
		{"netcdf.nc", "time", "attributes", `{}`},
		{"netcdf.nc", "stated", "fill_value", `-5`},
		{"crowd.h5", "fixed", "attributes", `{"a0":0,"a1":1,"a2":2,"a3":3,"a4":4,"a5":5,"a6":6,"a7":7,"a8":8,"a9":9,"a10":10,"a11":11}`},
	} {
		st := must.Get(open(t.Context(), sample(c.file)))
		object := must.Get(st.Open(t.Context(), strings.TrimPrefix(c.path+"/zarr.json", "./"), store.Range{}))
		text := make([]byte, object.Size())
		if err := object.ReadAt(t.Context(), text, 0); err != nil {
			t.Fatal(err)
		}
		got := must.Get(jsondoc.Parse(text)).(map[string]any)[c.field]
		if !jsondoc.Equal(got, must.Get(jsondoc.Parse([]byte(c.want)))) {
			t.Errorf("%s/%s has the %s %v, want %s", c.file, c.path, c.field, got, c.want)
		}
	}
}

func TestLargeHeaps(t *testing.T) {
	st := must.Get(open(t.Context(), sample("crowd.h5")))
	for _, i := range []int{0, 150, 299} {
		array := must.Get(zarr.Open(t.Context(), st, fmt.Sprintf("wide/%02000d", i)))
		if huge, _ := array.Spec().Attrs["huge"].([]any); len(huge) != 9000 {
			t.Errorf("the huge attribute has %d numbers", len(huge))
		}
	}
}

func TestCutFilesAreRefusedAtOnce(t *testing.T) {
	for _, name := range []string{"earliest.h5", "latest.h5", "netcdf.nc"} {
		data := sample(name)
		start := bytes.Index(data, []byte("\x89HDF"))
		for _, n := range []int{start + 9, start + 40, len(data) / 2, len(data) - 1} {
			if _, err := open(t.Context(), data[:n]); !errors.Is(err, errs.ErrDamaged) || !strings.Contains(err.Error(), "truncated") {
				t.Errorf("%d bytes of %s give %v", n, name, err)
			}
		}
	}
}

// visit lists a hierarchy, and opens some of each array's chunks. It goes on after an error, and returns them all.
func visit(ctx context.Context, data []byte) error {
	file := must.Get(virtual.OpenFile(ctx, inMemory(data), "file", "file"))
	source, err := hdf5store.Open(ctx, file)
	if err != nil {
		return err
	}
	var failures []error
	queue := []virtual.Member{{Load: source.Root}}
	for i := 0; i < len(queue) && i < 200; i++ {
		node, err := queue[i].Load(ctx)
		if err == nil && node.Array != nil {
			err = visitChunks(ctx, node.Array)
		} else if err == nil {
			queue = append(queue, node.Members...)
		}
		if !errors.Is(err, errors.ErrUnsupported) {
			failures = append(failures, err)
		}
	}
	return errors.Join(failures...)
}

func visitChunks(ctx context.Context, array *virtual.Array) error {
	count, elements := 0, float64(max(array.Spec.DType.Size(), 16))
	for _, n := range array.Spec.Chunks {
		elements *= float64(n)
	}
	for placed, err := range array.Chunks.All(ctx) {
		count++
		if err != nil || count > 20 {
			return err
		}
		c, _, err := array.Chunks.Find(ctx, placed.Coords)
		if err == nil && c.Compute != nil && elements < 1<<20 && c.Size < 1<<20 {
			_, err = c.Compute(ctx)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func TestChecksumsAreChecked(t *testing.T) {
	for name, signatures := range map[string][]string{
		"latest.h5": {"\x89HDF", "OHDR", "OCHK", "FRHP", "FHDB", "BTHD", "BTLF", "FAHD", "FADB", "EAHD", "EAIB", "EADB"},
		"crowd.h5":  {"SMTB", "FHIB", "BTIN", "EASB"},
	} {
		data := sample(name)
		if err := visit(t.Context(), data); err != nil {
			t.Fatal(err)
		}
		for _, signature := range signatures {
			broken := bytes.Clone(data)
			for at := range data {
				if bytes.HasPrefix(data[at:], []byte(signature)) {
					broken[at+17] ^= 1
				}
			}
			if err := visit(t.Context(), broken); !errors.Is(err, errs.ErrDamaged) || !strings.Contains(err.Error(), "checksum") {
				t.Errorf("a flipped bit in each %q gives %v", signature, err)
			}
		}
	}
}

// FuzzOpen changes bytes of the samples, which are too large for the fuzzer to change well itself.
// A change has 3 bytes of offset and the new byte. The checksum of a structure is then set right again.
func FuzzOpen(f *testing.F) {
	var files [][]byte
	var sums [][][2]int
	for i, name := range []string{"earliest.h5", "latest.h5", "netcdf.nc"} {
		files = append(files, sample(name))
		sums = append(sums, checksummed(files[i]))
		f.Add(uint8(i), []byte{0, 0, 3, 0xff, 0, 9, 0, 1, 0, 40, 7, 0x80})
	}
	f.Fuzz(func(t *testing.T, which uint8, changes []byte) {
		i := int(which) % len(files)
		data := bytes.Clone(files[i])
		for ; len(changes) >= 4; changes = changes[4:] {
			data[(int(changes[0])<<16|int(changes[1])<<8|int(changes[2]))%len(data)] = changes[3]
		}
		for _, span := range sums[i] {
			binary.LittleEndian.PutUint32(data[span[1]:], lookup3.Sum(data[span[0]:span[1]], 0))
		}
		_ = visit(t.Context(), data) // it must only end, without a panic
	})
}

// checksummed returns the start and the end of each structure that its checksum follows.
func checksummed(data []byte) (spans [][2]int) {
	for _, match := range regexp.MustCompile(`OHDR|OCHK|FRHP|FHIB|BT(HD|IN|LF)|FA(HD|DB)|EA(HD|IB|SB|DB)`).FindAllIndex(data, -1) {
		start := match[0]
		for end := start + 8; end < min(start+1500, len(data)-4); end++ {
			if lookup3.Sum(data[start:end], 0) == binary.LittleEndian.Uint32(data[end:]) {
				spans = append(spans, [2]int{start, end})
				break
			}
		}
	}
	return spans
}

func BenchmarkOpenVariable(b *testing.B) {
	data := sample("netcdf.nc")
	b.ReportAllocs()
	for b.Loop() {
		must.Get(zarr.Open(b.Context(), must.Get(open(b.Context(), data)), "stated"))
	}
}
