package zipstore_test

import (
	"archive/zip"
	"bytes"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io/fs"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"
	"github.com/ulikunitz/xz/lzma"

	"github.com/gozarr/zarr/store"
)

// rawEntry is an entry as an archive stores it, and the content that its header describes.
type rawEntry struct {
	header          zip.FileHeader
	stored, content string
}

func buildRaw(t testing.TB, entries ...rawEntry) []byte {
	var out bytes.Buffer
	archive := zip.NewWriter(&out)
	for _, e := range entries {
		e.header.CRC32 = crc32.ChecksumIEEE([]byte(e.content))
		e.header.CompressedSize64 = uint64(len(e.stored))
		e.header.UncompressedSize64 = uint64(len(e.content))
		w, err := archive.CreateRaw(&e.header)
		must(t, err)
		_, err = w.Write([]byte(e.stored))
		must(t, err)
	}
	must(t, archive.Close())
	return out.Bytes()
}

func randomBytes(n int) []byte {
	b := make([]byte, n)
	_, _ = rand.NewChaCha8([32]byte{}).Read(b)
	return b
}

func TestTheReadThatCompletesAnEntryChecksItsCRC(t *testing.T) {
	content := randomBytes(3<<20 + 17)
	for _, damaged := range []bool{false, true} {
		stored := slices.Clone(content)
		if damaged {
			stored[1<<20] ^= 1
		}
		r := open(t, holding(t, buildRaw(t, rawEntry{zip.FileHeader{Name: "a"}, string(stored), string(content)})))
		const step, overlap = 100_003, 999
		order := rand.New(rand.NewPCG(1, 2)).Perm(len(content)/step + 1)
		for i, piece := range order {
			obj, err := r.Open(t.Context(), "a", store.Range{})
			must(t, err)
			off := piece * step
			err = obj.ReadAt(t.Context(), make([]byte, min(step+overlap, len(content)-off)), int64(off))
			if (err != nil && !damaged) || (damaged && i == len(order)-1 && !errors.Is(err, zip.ErrChecksum)) {
				t.Fatalf("damaged %v, read %d of %d: %v", damaged, i+1, len(order), err)
			}
		}
	}
}

func TestAnEditDoesNotCarryDamageOver(t *testing.T) {
	for method, stored := range map[uint16]string{zip.Store: "abd", zip.Deflate: "\x01\x03\x00\xfc\xffabd"} {
		archive := buildRaw(t, rawEntry{zip.FileHeader{Name: "a", Method: method}, stored, "abc"})
		w := edit(t, holding(t, archive))
		must(t, w.Put(t.Context(), "b", nil, store.Condition{}))
		if err := w.Commit(t.Context()); !errors.Is(err, zip.ErrChecksum) {
			t.Errorf("method %d: %v", method, err)
		}
	}
}

func TestMoreMethods(t *testing.T) {
	head := randomBytes(50000)
	content := string(head) + string(head[:1000])

	// A stored block, then one of fixed codes: length code 285 with 997, offset code 31 with 847, and the end.
	deflate64 := slices.Concat([]byte{0, 0x50, 0xc3, 0xaf, 0x3c}, head)
	deflate64 = binary.LittleEndian.AppendUint64(deflate64, 3|0xa3<<3|997<<11|31<<27|847<<32)
	deflate64 = deflate64[:len(deflate64)-1]

	var alone bytes.Buffer
	lw, err := lzma.NewWriter(&alone)
	must(t, err)
	_, err = lw.Write([]byte(content))
	must(t, errors.Join(err, lw.Close()))
	zw, err := zstd.NewWriter(nil)
	must(t, err)

	base := holding(t, buildRaw(t,
		rawEntry{zip.FileHeader{Name: "deflate64", Method: 9}, string(deflate64), content},
		rawEntry{zip.FileHeader{Name: "lzma", Method: 14, Flags: 2}, "\x09\x04\x05\x00" + alone.String()[:5] + alone.String()[13:], content},
		rawEntry{zip.FileHeader{Name: "zstd", Method: 93}, string(zw.EncodeAll([]byte(content), nil)), content},
	))
	w := edit(t, base)
	must(t, w.Put(t.Context(), "new", []byte(content), store.Condition{}))
	must(t, w.Commit(t.Context()))
	all, err := readAll(t.Context(), open(t, base))
	must(t, err)
	for _, key := range []string{"deflate64", "lzma", "zstd", "new"} {
		if all[key] != content {
			t.Errorf("%s has other bytes", key)
		}
	}
}

func TestNamesSurviveAnEditWithJSONFirst(t *testing.T) {
	const unix = 3 << 8
	unicodePath := binary.LittleEndian.AppendUint32([]byte{0x75, 0x70, 13, 0, 1}, crc32.ChecksumIEEE([]byte("??/0")))
	base := holding(t, buildRaw(t,
		rawEntry{header: zip.FileHeader{Name: "temp\x82rature/0"}},
		rawEntry{header: zip.FileHeader{Name: "??/0", Extra: append(unicodePath, "温度/0"...)}},
		rawEntry{header: zip.FileHeader{Name: `a\c\0`, CreatorVersion: unix}},
		rawEntry{header: zip.FileHeader{Name: `a\zarr.json`, CreatorVersion: unix}},
		rawEntry{header: zip.FileHeader{Name: `b\c/0`, CreatorVersion: unix}},
	))
	w := edit(t, base)
	must(t, w.Put(t.Context(), "zarr.json", nil, store.Condition{}))
	must(t, w.Commit(t.Context()))
	all, err := readAll(t.Context(), open(t, base))
	must(t, err)
	want := []string{"a/c/0", "a/zarr.json", `b\c/0`, "température/0", "zarr.json", "温度/0"}
	if got := slices.Sorted(maps.Keys(all)); !slices.Equal(got, want) {
		t.Errorf("the keys are %q", got)
	}

	obj, err := base.Open(t.Context(), "x.zip", store.Range{})
	must(t, err)
	data := make([]byte, obj.Size())
	must(t, obj.ReadAt(t.Context(), data, 0))
	parsed, err := zip.NewReader(bytes.NewReader(data), obj.Size())
	must(t, err)
	if parsed.File[0].Name != "zarr.json" || parsed.File[1].Name != "a/zarr.json" {
		t.Errorf("the archive begins with %q and %q", parsed.File[0].Name, parsed.File[1].Name)
	}
}

func TestASymbolicLinkIsNeitherAValueNorAbsent(t *testing.T) {
	link := rawEntry{zip.FileHeader{Name: "c/1"}, "0", "0"}
	link.header.SetMode(fs.ModeSymlink | 0o777)
	r := open(t, holding(t, buildRaw(t, link)))
	_, listErr := readAll(t.Context(), r)
	_, linkErr := r.Open(t.Context(), "c/1", store.Range{})
	_, behindErr := r.Open(t.Context(), "c/1/0", store.Range{})
	for _, err := range []error{listErr, linkErr, behindErr} {
		if err == nil || errors.Is(err, fs.ErrNotExist) || !strings.Contains(err.Error(), "symbolic link") {
			t.Errorf("got %v", err)
		}
	}
}

func FuzzMethods(f *testing.F) {
	f.Add(uint8(9), []byte("\x01\x03\x00\xfc\xffabc"))
	f.Add(uint8(14), []byte("\x09\x04\x05\x00\x5d\x00\x00\x80\x00\x00\x30\x98"))
	f.Fuzz(func(t *testing.T, method uint8, stored []byte) {
		archive := buildRaw(t, rawEntry{zip.FileHeader{Name: "a", Method: uint16(method)}, string(stored), "abc"})
		if all, err := readAll(t.Context(), open(t, holding(t, archive))); err == nil && all["a"] != "abc" {
			t.Errorf("read %q", all["a"])
		}
	})
}

func TestAnEntryWhosePaddingIsNeverReadIsChecked(t *testing.T) {
	content := randomBytes(3 << 20)
	stored := slices.Clone(content)
	stored[50] ^= 1
	archive := buildRaw(t, rawEntry{zip.FileHeader{Name: "a"}, string(stored), string(content)})
	for name, c := range map[string]struct {
		first  store.Range
		length int
		want   error
	}{
		"an edge chunk":       {store.Range{Length: 100}, 100, zip.ErrChecksum},
		"most of a shard":     {store.Range{Offset: -16}, len(content) * 9 / 10, zip.ErrChecksum},
		"a window of a shard": {store.Range{Offset: -16}, 100, nil},
	} {
		obj, err := open(t, holding(t, archive)).Open(t.Context(), "a", c.first)
		must(t, err)
		if err := obj.ReadAt(t.Context(), make([]byte, c.length), 0); !errors.Is(err, c.want) {
			t.Errorf("%s: got %v, want %v", name, err, c.want)
		}
	}
}

func TestOnlyALinkThatMayHideDataFailsAListing(t *testing.T) {
	for _, c := range []struct {
		name, target string
		fails        bool
	}{
		{"notes/latest", "/elsewhere", false},
		{"README", "notes/readme", false},
		{"member", "notes", true},
		{"a/c", "../gone", true},
		{"a/c/0/1", "../gone", true},
	} {
		link := rawEntry{zip.FileHeader{Name: c.name}, c.target, c.target}
		link.header.SetMode(fs.ModeSymlink | 0o777)
		file := func(name string) rawEntry { return rawEntry{header: zip.FileHeader{Name: name}} }
		r := open(t, holding(t, buildRaw(t, link, file("zarr.json"), file("a/zarr.json"), file("notes/readme"))))
		var failure error
		for _, err := range r.List(t.Context(), "", true) {
			failure = errors.Join(failure, err)
		}
		if (failure != nil) != c.fails {
			t.Errorf("%s -> %s: %v", c.name, c.target, failure)
		}
	}
}
