package icechunk

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"sort"
	"sync"
	"unsafe"

	flatbuffers "github.com/google/flatbuffers/go"
	"github.com/klauspost/compress/zstd"
)

// Manifest says where the chunks of some arrays are. Its references stay encoded, and are
// searched in place. It is safe for concurrent use.
type Manifest struct {
	ID     ID
	Arrays []Refs
	Extra  []byte
	// Unknown is as in [Repo].
	Unknown string

	data     []byte
	size     int
	ownTimes bool
	// exactTimes is nil unless the body ends in them.
	exactTimes []byte
	// locations gives the decoder of compressed locations.
	locations func() (*zstd.Decoder, error)
}

// Refs are the references of one array in a manifest, in order of their coordinates.
type Refs struct {
	Node  NodeID
	Extra []byte

	manifest *Manifest
	list     vector
}

// ChunkKind says where the bytes of a chunk are.
type ChunkKind uint8

// A chunk lies in the manifest, in a chunk file of the repository, or in a file outside it.
const (
	Inline ChunkKind = iota + 1
	Native
	Virtual
)

// ChunkRef is the place of a chunk or a shard.
type ChunkRef struct {
	Kind ChunkKind
	// File is that of a native chunk.
	File ID
	// Offset and Length are in range of an int64, and so is their sum. Length is set for all kinds.
	Offset, Length int64
	// Data is an inline chunk.
	Data []byte
	// Location is the URL of a virtual chunk's file, decompressed. That file must have the ETag,
	// unless it is empty, and be no newer than NotAfter, in seconds since 1970, unless it is 0.
	Location, ETag string
	NotAfter       uint32
	// OwnTime says that NotAfter is the file's own time, rounded up, so that an older file is another one.
	OwnTime bool
	// Modified, unless 0, is that time before it was rounded, in nanoseconds since 1970.
	Modified int64
	Extra    []byte
}

// SameBytes reports whether two references of one repository are sure to give the same bytes.
func (c ChunkRef) SameBytes(other ChunkRef) bool {
	return c.Kind == other.Kind && c.File == other.File && c.Offset == other.Offset && c.Length == other.Length &&
		bytes.Equal(c.Data, other.Data) && c.Location == other.Location && c.ETag == other.ETag && c.NotAfter == other.NotAfter &&
		(c.Modified == other.Modified || c.Modified == 0 || other.Modified == 0)
}

var (
	manifestSchema = &schema{"Manifest", 5}
	refsSchema     = &schema{"ArrayManifest", 3}
	chunkRefSchema = &schema{"ChunkRef", 10}
)

// The fields of a ChunkRef.
const (
	refIndex = iota
	refInline
	refOffset
	refLength
	refFile
	refLocation
	refETag
	refNotAfter
	refCompressedLocation
	refExtra
)

const (
	coordinateBytes = 4
	// MaxLocationBytes bounds a location and an ETag. Icechunk decompresses a location to at most 1024.
	MaxLocationBytes = 8 << 10
	// MaxOffset bounds the offset and the length of a chunk.
	MaxOffset = 1 << 60
	// zstdDictionary is the one algorithm for locations, and the default of its field.
	zstdDictionary = 1
	// decoderBytes is about what the decoder of locations takes.
	decoderBytes = 64 << 10
)

// ParseManifest parses a file of the type ManifestFile. It checks the order and the bounds of all references,
// since a search among damaged ones would report chunks as absent.
func ParseManifest(file File) (*Manifest, error) {
	t := newReader(file.Body).tableAt(0, manifestSchema)
	t.require(0, 1)
	m := &Manifest{ID: t.id(0), Extra: t.bytes(4), data: file.Body, ownTimes: file.ownTimes}
	m.Arrays = tables(t, 1, refsSchema, m.parseRefs)
	dictionary, algorithm := t.bytes(2), uint8(zstdDictionary)
	if t.present(3) {
		algorithm = t.uint8(3)
	}
	m.size = cap(m.data) + len(m.Arrays)*int(unsafe.Sizeof(Refs{}))
	if dictionary != nil {
		m.size += decoderBytes
	}
	m.locations = sync.OnceValues(func() (*zstd.Decoder, error) { return locationDecoder(algorithm, dictionary) })
	for i := 1; i < len(m.Arrays); i++ {
		if bytes.Compare(m.Arrays[i-1].Node[:], m.Arrays[i].Node[:]) >= 0 {
			t.fail("its arrays are out of order")
		}
	}
	m.Unknown = t.unknown
	if t.err != nil {
		return nil, t.err
	}
	if err := m.findExactTimes(); err != nil {
		return nil, err
	}
	return m, nil
}

func (m *Manifest) parseRefs(t table) Refs {
	t.require(0, 1)
	refs := Refs{Node: t.nodeID(0), Extra: t.bytes(2), manifest: m, list: t.vector(1, offsetBytes)}
	var previous, coords []uint32
	for i := 0; i < refs.Len() && t.err == nil; i++ {
		ref := refs.table(t.reader, i)
		checkChunkRef(ref)
		previous, coords = coords, appendCoords(previous[:0], ref)
		if i > 0 && slices.Compare(previous, coords) >= 0 {
			t.fail("its chunks are out of order")
		}
	}
	return refs
}

func checkChunkRef(t table) {
	index := t.vector(refIndex, coordinateBytes)
	if index.start == 0 || index.count > maxRank {
		t.fail("a chunk has no coordinates, or more than %d", maxRank)
	}
	t.spend(int64(offsetBytes + index.count*coordinateBytes))
	if t.uint64(refOffset) > MaxOffset || t.uint64(refLength) > MaxOffset {
		t.fail("no file has %d bytes at offset %d", t.uint64(refLength), t.uint64(refOffset))
	}
	t.bytes(refExtra)
	switch kindOf(t) {
	case Native:
	case Inline:
		t.bytes(refInline)
	case Virtual:
		t.uint32(refNotAfter)
		// Many chunks may share one string, so these are bounded one by one.
		if max(t.vector(refLocation, 1).count, t.vector(refCompressedLocation, 1).count, t.vector(refETag, 1).count) > MaxLocationBytes {
			t.exceed("the length of a virtual chunk's location or ETag", MaxLocationBytes)
		}
	default:
		t.fail("a chunk is none of inline, native and virtual")
	}
}

// kindOf chooses as Icechunk does where a reference has the fields of several kinds.
func kindOf(t table) ChunkKind {
	switch {
	case t.find(refFile, len(ID{})) != 0:
		return Native
	case t.present(refCompressedLocation) || t.present(refLocation):
		return Virtual
	case t.present(refInline):
		return Inline
	}
	return 0
}

func appendCoords(coords []uint32, t table) []uint32 {
	index := t.vector(refIndex, coordinateBytes)
	for axis := range index.count {
		coords = append(coords, flatbuffers.GetUint32(t.data[index.start+axis*coordinateBytes:]))
	}
	return coords
}

func locationDecoder(algorithm uint8, dictionary []byte) (*zstd.Decoder, error) {
	if algorithm > zstdDictionary {
		return nil, fmt.Errorf("%w: locations that are compressed with algorithm %d", errors.ErrUnsupported, algorithm)
	}
	if algorithm != zstdDictionary || dictionary == nil {
		return nil, damaged("a location is compressed, and there is no dictionary")
	}
	// As in libzstd, a dictionary without the magic number is plain content.
	use := zstd.WithDecoderDictRaw(0, dictionary)
	if bytes.HasPrefix(dictionary, []byte("\x37\xa4\x30\xec")) {
		use = zstd.WithDecoderDicts(dictionary)
	}
	decoder, err := zstd.NewReader(nil, use, zstd.WithDecoderMaxMemory(MaxLocationBytes), zstd.WithDecoderConcurrency(1))
	if err != nil {
		return nil, damaged("the dictionary of locations: %w", err)
	}
	return decoder, nil
}

// Size returns about how many bytes the manifest holds on to.
func (m *Manifest) Size() int { return m.size }

// Refs returns the references of an array, of which there may be none.
func (m *Manifest) Refs(node NodeID) Refs {
	i, found := slices.BinarySearchFunc(m.Arrays, node, func(r Refs, node NodeID) int { return bytes.Compare(r.Node[:], node[:]) })
	if !found {
		return Refs{Node: node, manifest: m}
	}
	return m.Arrays[i]
}

// Len returns the number of references.
func (r Refs) Len() int { return r.list.count }

func (r Refs) table(from *reader, i int) table {
	return from.tableAt(r.list.start+i*offsetBytes, chunkRefSchema)
}

// reader returns one for bytes that ParseManifest has checked.
func (r Refs) reader() reader {
	return reader{data: r.manifest.data, room: math.MaxInt64, unknown: r.manifest.Unknown}
}

// AppendCoords appends the coordinates of reference i.
func (r Refs) AppendCoords(coords []uint32, i int) []uint32 {
	from := r.reader()
	return appendCoords(coords, r.table(&from, i))
}

// Search returns the index of the reference with some coordinates, or else that of the first after them.
func (r Refs) Search(coords []uint32) (i int, found bool) {
	from := r.reader()
	probe := make([]uint32, 0, 8)
	return sort.Find(r.Len(), func(i int) int {
		return slices.Compare(coords, appendCoords(probe, r.table(&from, i)))
	})
}

// At returns reference i. It fails only if a location cannot be decompressed.
func (r Refs) At(i int) (ChunkRef, error) {
	from := r.reader()
	t := r.table(&from, i)
	ref := ChunkRef{Kind: kindOf(t), Extra: t.bytes(refExtra)}
	if ref.Kind == Inline {
		ref.Data = t.bytes(refInline)
		ref.Length = int64(len(ref.Data))
		return ref, nil
	}
	ref.Offset, ref.Length = int64(t.uint64(refOffset)), int64(t.uint64(refLength))
	if ref.Kind == Native {
		ref.File = t.id(refFile)
		return ref, nil
	}
	ref.Location, ref.ETag, ref.NotAfter = t.string(refLocation), t.string(refETag), t.uint32(refNotAfter)
	ref.OwnTime = r.manifest.ownTimes && ref.NotAfter != 0
	ref.Modified = r.manifest.exactTime(i)
	var err error
	if compressed := t.bytes(refCompressedLocation); compressed != nil {
		ref.Location, err = r.manifest.decompressLocation(compressed)
	}
	return ref, cmp.Or(err, t.err)
}

func (m *Manifest) decompressLocation(compressed []byte) (string, error) {
	decoder, err := m.locations()
	if err != nil {
		return "", err
	}
	location, err := decoder.DecodeAll(compressed, nil)
	if err != nil {
		return "", damaged("a compressed location: %w", err)
	}
	return asString(location), nil
}
