// Package lz4 compresses and decompresses raw LZ4 blocks. Every function is safe for concurrent use, and none
// writes past len(dst), though any byte of dst may be overwritten.
//
// The loops are shaped for shuffled numbers, whose many short matches defeat branch prediction. On amd64 with
// AVX2 assembly runs them, and elsewhere its Go twin does, while they are clear of the ends of the buffers.
// Checked Go finishes with the same result.
//
// Of the project it imports only package unchecked.
package lz4

import (
	"encoding/binary"
	"errors"
	"io"
)

// ErrCorrupt blames the compressed bytes.
var ErrCorrupt = errors.New("lz4: corrupt input")

const (
	minMatch = 4
	// A length of 15 in a token goes on in the bytes that follow.
	longLength = 15
)

// Decode decompresses the block src into dst and returns its size. If that does not fit, it fills dst with the
// start of the output and returns len(dst) and io.ErrShortBuffer.
func Decode(dst, src []byte) (int, error) {
	var di, si int
	if useAssembly {
		di, si = decodeBulk(dst, src)
	} else {
		di, si = decodeBulkGo(dst, src)
	}
	return decodeFrom(dst, src, di, si)
}

// DecodeStart is Decode for a caller that needs only dst[:need] of a block that should fill dst.
// It stops there, and takes the block's size to be len(dst).
func DecodeStart(dst, src []byte, need int) (int, error) {
	if need >= len(dst) {
		return Decode(dst, src)
	}
	n, err := Decode(dst[:need], src)
	if errors.Is(err, io.ErrShortBuffer) {
		return len(dst), nil
	}
	return n, err
}

// decodeFrom decodes the sequences from src[si] on, given di bytes of output.
func decodeFrom(dst, src []byte, di, si int) (int, error) {
	for si < len(src) {
		token := int(src[si])
		literals, at := readLength(src, si+1, token>>4)
		if at > len(src) || literals > int64(len(src)-at) {
			break
		}
		si = at + int(literals)
		n := copy(dst[di:], src[at:si])
		di += n
		switch {
		case n < si-at:
			return di, io.ErrShortBuffer
		case si == len(src):
			return di, nil
		case si+2 >= len(src):
			return 0, ErrCorrupt
		}
		distance := int(binary.LittleEndian.Uint16(src[si:]))
		var length int64
		length, si = readLength(src, si+2, token&15)
		if si > len(src) || distance == 0 || distance > di {
			break
		}
		if length += minMatch; length > int64(len(dst)-di) {
			Repeat(dst[di-distance:], distance)
			return len(dst), io.ErrShortBuffer
		}
		Repeat(dst[di-distance:di+int(length)], distance)
		di += int(length)
	}
	return 0, ErrCorrupt
}

// readLength completes the length that a token began. The position it returns is past len(src) if src ends first.
func readLength(src []byte, at, nibble int) (length int64, next int) {
	length = int64(nibble)
	for more := nibble == longLength; more; at++ {
		if at >= len(src) {
			return 0, at + 1
		}
		length += int64(src[at])
		more = src[at] == 255
	}
	return length, at
}

// Repeat fills b with copies of its first period bytes, as a match does.
func Repeat(b []byte, period int) {
	const staysInCache = 4 << 10
	for n := period; n < len(b); {
		n += copy(b[n:], b[:period])
		if period < staysInCache {
			period = n
		}
	}
}
