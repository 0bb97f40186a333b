package codec

// Zstd returns the spec of Zstandard at a level, with its checksum on. Level 0 means 3.
func Zstd(level int) Spec {
	return Spec{"zstd", Config{"level": level, "checksum": true}}
}

// Gzip returns the spec of gzip at a level from 0 to 9.
func Gzip(level int) Spec { return Spec{"gzip", Config{"level": level}} }

// Blosc returns the spec of Blosc with an inner compressor ("lz4", "lz4hc",
// "blosclz", "snappy", "zlib" or "zstd"), a level from 0 to 9, and a shuffle
// ("noshuffle", "shuffle" or "bitshuffle").
func Blosc(compressor string, level int, shuffle string) Spec {
	return Spec{"blosc", Config{"cname": compressor, "clevel": level, "shuffle": shuffle}}
}

// Transpose returns the spec that stores axis order[i] as axis i. With no
// arguments it reverses the axes, which is v2's order "F".
func Transpose(order ...int) Spec {
	if len(order) == 0 {
		return Spec{"transpose", Config{"order": "F"}}
	}
	return Spec{"transpose", Config{"order": order}}
}
