package deflate

// adlerGroup is how many bytes adlerSumsGo can add up in lanes of 16 bits.
const adlerGroup = 128

// adlerChecksum returns the Adler-32 of data (RFC 1950, 8.2).
func adlerChecksum(data []byte) uint32 {
	const (
		modulus = 65521
		piece   = 4096 // its sums fit in 32 bits
	)
	a, b := uint64(1), uint64(0)
	for len(data) >= adlerGroup {
		n := min(len(data)&^(adlerGroup-1), piece)
		plain, weighted := adlerSums(data[:n])
		b = (b + a*uint64(n) + uint64(weighted)) % modulus
		a = (a + uint64(plain)) % modulus
		data = data[n:]
	}
	for _, c := range data {
		a += uint64(c)
		b += a
	}
	return uint32(b%modulus<<16 | a%modulus)
}

// adlerSumsGo adds up the bytes, plainly and times their distance from the end.
// The length is a positive multiple of adlerGroup.
func adlerSumsGo(data []byte) (plain, weighted uint32) {
	for ; len(data) >= adlerGroup; data = data[adlerGroup:] {
		// Each has four lanes. Earlier counts a byte once for every word that follows it.
		var even, odd, earlier uint64
		add := func(word []byte) {
			const lanes = 0x00FF00FF00FF00FF
			v := le.Uint64(word)
			earlier += even + odd
			even += v & lanes
			odd += v >> 8 & lanes
		}
		for i := 0; i < adlerGroup; i += 32 {
			words := (*[32]byte)(data[i:])
			add(words[0:])
			add(words[8:])
			add(words[16:])
			add(words[24:])
		}
		weighted += adlerGroup*plain + weigh(earlier, 8, 8, 8, 8) + weigh(even, 8, 6, 4, 2) + weigh(odd, 7, 5, 3, 1)
		plain += weigh(even+odd, 1, 1, 1, 1)
	}
	return plain, weighted
}

// weigh adds up the four 16-bit lanes of v, from the lowest, times a, b, c and d.
func weigh(v, a, b, c, d uint64) uint32 {
	const lanes = 0x0000FFFF0000FFFF
	return uint32(((v&lanes)*(a<<32|c) + (v>>16&lanes)*(b<<32|d)) >> 32)
}
