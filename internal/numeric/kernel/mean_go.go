package kernel

import (
	"encoding/binary"
	"math"
)

// These set the bytes of dst from start on.

// eighth divides by 8, and rounds half to even.
func eighth(sum int32) int32 { return (sum + 3 + sum>>3&1) >> 3 }

func meanBytesGo(dst []byte, rows *[4][]byte, start int, flip byte) {
	for i := start; i < len(dst); i++ {
		var sum int32
		for _, row := range rows {
			sum += int32(row[2*i]^flip) + int32(row[2*i+1]^flip)
		}
		dst[i] = byte(eighth(sum)) ^ flip
	}
}

func meanWordsGo(dst []byte, rows *[4][]byte, start int, flip uint16) {
	for i := start; i+2 <= len(dst); i += 2 {
		var sum int32
		for _, row := range rows {
			pair := binary.LittleEndian.Uint32(row[2*i:])
			sum += int32(int16(uint16(pair)^flip)) + int32(int16(uint16(pair>>16)^flip))
		}
		binary.LittleEndian.PutUint16(dst[i:], uint16(eighth(sum))^flip)
	}
}

func meanFloatsGo(dst []byte, rows *[4][]byte, start int) {
	const nan = 0x7fc00000
	at := func(k, i int) float64 { return float64(math.Float32frombits(binary.LittleEndian.Uint32(rows[k][i:]))) }
	column := func(i int) float64 { return (at(0, i) + at(1, i)) + (at(2, i) + at(3, i)) }
	for i := start; i+4 <= len(dst); i += 4 {
		mean := (column(2*i) + column(2*i+4)) / 8
		bits := math.Float32bits(float32(mean))
		if math.IsNaN(mean) {
			bits = nan
		}
		binary.LittleEndian.PutUint32(dst[i:], bits)
	}
}
