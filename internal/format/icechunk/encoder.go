package icechunk

import (
	"fmt"
	"slices"

	flatbuffers "github.com/google/flatbuffers/go"

	"github.com/gozarr/zarr/internal/compress/zstd"
	"github.com/gozarr/zarr/internal/errs"
)

const (
	writerName     = "gozarr"
	fileIdentifier = "Ichk"
	// maxBuiltBytes stays clear of the size at which the library's buffer, which doubles, makes it panic.
	maxBuiltBytes = 1<<30 - 1<<20
)

type offset = flatbuffers.UOffsetT

// encoder makes one buffer, from its end. An offset of 0 is an absent field. Once the buffer is full, all are.
type encoder struct {
	*flatbuffers.Builder
	full bool
}

func newEncoder(likelyBytes int) *encoder {
	return &encoder{Builder: flatbuffers.NewBuilder(min(likelyBytes, maxBuiltBytes))}
}

func (b *encoder) fits(size int) bool {
	b.full = b.full || int64(b.Offset())+int64(size) > maxBuiltBytes
	return !b.full
}

func (b *encoder) string(text string) offset {
	if !b.fits(len(text)) {
		return 0
	}
	return b.CreateString(text)
}

func (b *encoder) optionalString(text string) offset {
	if text == "" {
		return 0
	}
	return b.string(text)
}

func (b *encoder) bytes(data []byte) offset {
	if !b.fits(len(data)) {
		return 0
	}
	return b.CreateByteVector(data)
}

func (b *encoder) optionalBytes(data []byte) offset {
	if data == nil {
		return 0
	}
	return b.bytes(data)
}

// placeID writes an ID, which is a struct of bytes, in place.
func (b *encoder) placeID(id []byte) {
	b.Prep(1, len(id))
	for _, c := range slices.Backward(id) {
		b.PlaceByte(c)
	}
}

// setID, set and the library's methods for slots fill the table that has been started.
func (b *encoder) setID(field int, id []byte) {
	b.placeID(id)
	b.Slot(field)
}

func (b *encoder) set(field int, to offset) { b.PrependUOffsetTSlot(field, to, 0) }

// buildStructs writes a vector of numbers or structs.
func buildStructs[T any](b *encoder, list []T, size, alignment int, place func(T)) offset {
	if !b.fits(len(list) * size) {
		return 0
	}
	b.StartVector(size, len(list), alignment)
	for i := len(list) - 1; i >= 0; i-- {
		place(list[i])
	}
	return b.EndVector(len(list))
}

// buildTables writes a vector of tables or strings.
func buildTables[T any](b *encoder, list []T, build func(T) offset) offset {
	offsets := make([]offset, len(list))
	for i := len(list) - 1; i >= 0 && b.fits(0); i-- {
		offsets[i] = build(list[i])
	}
	return buildStructs(b, offsets, offsetBytes, offsetBytes, b.PrependUOffsetT)
}

func (b *encoder) coords(coords []uint32) offset {
	return buildStructs(b, coords, coordinateBytes, coordinateBytes, b.PlaceUint32)
}

func (b *encoder) items(items []Item) offset {
	return buildTables(b, items, func(item Item) offset {
		name, value := b.string(item.Name), b.bytes(item.Value)
		b.StartObject(itemSchema.fields)
		b.set(0, name)
		b.set(1, value)
		return b.EndObject()
	})
}

// pack ends the root table, and returns the whole file in the latest version.
func (b *encoder) pack(fileType FileType) ([]byte, error) {
	body, err := b.finish()
	if err != nil {
		return nil, err
	}
	return packBody(body, fileType, writerName), nil
}

// finish ends the root table, and returns the FlatBuffer.
func (b *encoder) finish() ([]byte, error) {
	b.FinishWithFileIdentifier(b.EndObject(), []byte(fileIdentifier))
	if b.full {
		return nil, fmt.Errorf("its contents are %w of %d bytes", errs.ErrLimit, maxBuiltBytes)
	}
	return b.FinishedBytes(), nil
}

// packBody compresses the body of a file, and puts the header before it.
func packBody(body []byte, fileType FileType, writer string) []byte {
	file := make([]byte, 0, headerBytes+zstd.Bound(len(body)))
	file = fmt.Appendf(file, "%s%-*s", magic, writerBytes, writer)
	file = append(file, LatestVersion, byte(fileType), zstdCompressed)
	return append(file, zstd.Encode(file[headerBytes:], body, zstd.Options{Checksum: true})...)
}
