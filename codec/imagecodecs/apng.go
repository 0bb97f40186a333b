package imagecodecs

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"image/png"
	"io"
	"math"

	"github.com/gozarr/zarr/codec"
	"github.com/gozarr/zarr/codec/internal/adapter"
)

// In an animated PNG the chunk acTL has the number of frames, and an fcTL begins each. The first frame
// has its data in IDAT, and the others in fdAT. fcTL and fdAT begin with a number that counts both.
func newAPNG(o *adapter.Options) any {
	const gray, unknown = 0, -1
	e := pngEncoderOf(o)
	delay := o.Level("delay", 1000, 1, math.MaxUint16)
	photometric := o.Enum("photometric", unknown, map[string]int{
		"gray": gray, "gray_alpha": pngHasAlpha, "rgb": pngHasColor, "rgb_alpha": pngHasColor | pngHasAlpha,
	})
	return animation{
		takes: "uint8 or uint16 in frames of up to 1,000,000 rows and columns", maxSampleSize: 2, maxExtent: pngMaxExtent,
		hasChannels: photometric != gray,
		encode:      func(dst, src []byte, r raster) ([]byte, error) { return e.appendFrames(dst, src, r, delay), nil },
		measure:     png.DecodeConfig,
		decode:      func(dst, src []byte) error { return decodeAPNG(dst, src, o.In.DType.Size()) },
	}.bind(o)
}

// appendFrames writes frames that each replace the one before, after so many milliseconds.
func (e pngEncoder) appendFrames(dst, src []byte, r raster, delay int) []byte {
	size := r.height * r.rowSize()
	frames, sequence := len(src)/size, 0
	dst = appendPNGHeader(dst, r)
	if frames > 1 {
		dst = appendPNGChunk(dst, "acTL", pngWords(frames, 0))
	}
	for i := range frames {
		if frames > 1 {
			dst = appendPNGChunk(dst, "fcTL", pngWords(sequence, r.width, r.height, 0, 0, delay<<16|1000), []byte{0, 0})
			sequence++
		}
		e.compress(src[i*size:][:size], r, func(part []byte) {
			if i == 0 {
				dst = appendPNGChunk(dst, "IDAT", part)
				return
			}
			dst = appendPNGChunk(dst, "fdAT", pngWords(sequence), part)
			sequence++
		})
	}
	return appendPNGChunk(dst, "IEND")
}

// takePNGChunk returns the kind and the data of the first chunk, and what follows it.
func takePNGChunk(src []byte) (kind string, data, rest []byte, err error) {
	const framing = 12
	if len(src) < framing || sizeOf(binary.BigEndian.Uint32(src)) > len(src)-framing {
		return "", nil, nil, io.ErrUnexpectedEOF
	}
	end := 8 + int(binary.BigEndian.Uint32(src))
	if crc32.ChecksumIEEE(src[4:end]) != binary.BigEndian.Uint32(src[end:]) {
		return "", nil, nil, errors.New("png: a chunk fails its checksum")
	}
	return string(src[4:8]), src[8:end], src[end+4:], nil
}

var errPartialFrame = fmt.Errorf("%w frame: it is hidden, partial or blended, and only whole frames are read", codec.ErrUnsupported)

// eachAPNGFrame gives use each frame as a PNG file of its own, with the number of frames that is stated.
// whole is what an fcTL has for the size and place of a whole frame.
func eachAPNGFrame(src, whole []byte, use func(file []byte, frames int) error) error {
	const controlSize, blendAt, maxHeaderSize = 26, 25, 2048
	file := []byte(pngSignature)
	headerSize, frames, controls := len(file), 1, 0
	for src = src[len(file):]; ; {
		kind, data, rest, err := takePNGChunk(src)
		if err != nil {
			return err
		}
		if src = rest; len(file) > headerSize && (kind == "fcTL" || kind == "IEND") {
			if err := use(appendPNGChunk(file, "IEND"), frames); err != nil {
				return err
			}
			file = file[:headerSize]
		}
		switch {
		case kind == "IEND":
			if len(src) > 0 {
				return fmt.Errorf("png: %d bytes follow the end", len(src))
			}
			return nil
		case kind == "IHDR" || kind == "PLTE" || kind == "tRNS":
			file = appendPNGChunk(file, kind, data)
			if headerSize = len(file); headerSize > maxHeaderSize {
				return errors.New("png: bad header")
			}
		case kind == "acTL" && len(data) == 8:
			frames = sizeOf(binary.BigEndian.Uint32(data))
		case kind == "fcTL":
			if len(data) != controlSize || !bytes.HasPrefix(data[4:], whole) || controls > 0 && data[blendAt] != 0 {
				return errPartialFrame
			}
			controls++
		case kind == "IDAT":
			if frames > 1 && controls == 0 {
				return errPartialFrame
			}
			file = appendPNGChunk(file, "IDAT", data)
		case kind == "fdAT" && len(data) >= 4:
			file = appendPNGChunk(file, "IDAT", data[4:])
		}
	}
}

func decodeAPNG(dst, src []byte, sampleSize int) error {
	header, err := png.DecodeConfig(bytes.NewReader(src))
	if err != nil {
		return err
	}
	r, size := raster{header.Height, header.Width, 0, sampleSize}, len(dst)
	wrongSize := wrongFrames(r.height, r.width, size)
	err = eachAPNGFrame(src, pngWords(r.width, r.height, 0, 0), func(file []byte, frames int) error {
		r.channels = size / max(frames, 1) / sampleSize / r.height / r.width
		frameSize := r.height * r.rowSize()
		if r.channels < 1 || frames*frameSize != size || frameSize > len(dst) {
			return wrongSize
		}
		frame := dst[:frameSize]
		dst = dst[frameSize:]
		return decodePNG(frame, file, r)
	})
	if err == nil && len(dst) > 0 {
		return wrongSize
	}
	return err
}
