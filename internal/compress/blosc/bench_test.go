package blosc

import (
	"bytes"
	"fmt"
	"testing"
)

// eachSetting runs f on every sample with the usual options, and on the first with all compressors and shuffles.
func eachSetting(b *testing.B, f func(b *testing.B, data, chunk []byte, o Options)) {
	run := func(s sample, name string, shuffle Shuffle) {
		b.Run(fmt.Sprintf("%s/%s/%s", name, [...]string{"none", "byte", "bit"}[shuffle], s.name), func(b *testing.B) {
			o := Options{Compressor: name, Level: 5, Shuffle: shuffle, TypeSize: s.typeSize}
			chunk := mustEncode(b, s.data, o)
			b.SetBytes(int64(len(s.data)))
			f(b, s.data, chunk, o)
			b.ReportMetric(float64(len(s.data))/float64(len(chunk)), "ratio")
		})
	}
	for _, s := range samples()[1:] {
		run(s, "lz4", Byte)
	}
	for _, name := range compressorNames {
		for shuffle := range Bit + 1 {
			run(samples()[0], name, shuffle)
		}
	}
}

func BenchmarkEncode(b *testing.B) {
	eachSetting(b, func(b *testing.B, data, chunk []byte, o Options) {
		for b.Loop() {
			if _, err := Encode(chunk, data, o); err != nil {
				b.Fatal(err)
			}
		}
	})
}

func BenchmarkDecode(b *testing.B) {
	eachSetting(b, func(b *testing.B, data, chunk []byte, _ Options) {
		dst := make([]byte, len(data))
		for b.Loop() {
			if _, err := Decode(dst, chunk); err != nil {
				b.Fatal(err)
			}
		}
	})
}

func BenchmarkDecodeRange(b *testing.B) {
	data := samples()[0].data
	chunk := mustEncode(b, data, usual)
	reader, dst := bytes.NewReader(chunk), make([]byte, 44<<10)
	for i := 0; b.Loop(); i++ {
		if err := DecodeRange(dst, i%997*2000, reader, len(chunk), len(data)); err != nil {
			b.Fatal(err)
		}
	}
}
