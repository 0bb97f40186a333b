package jpeg

import "math"

// zigzag gives the place in a block of each coefficient, which are stored along alternating diagonals.
var zigzag = func() (places [64]uint8) {
	n := 0
	for diagonal := range 15 {
		for i := max(diagonal-7, 0); i <= min(diagonal, 7); i++ {
			row, column := i, diagonal-i
			if diagonal%2 == 0 {
				row, column = column, row
			}
			places[n] = uint8(8*row + column)
			n++
		}
	}
	return places
}()

// basis holds the first half of each cosine of the transform. The other half mirrors it.
var basis = func() (waves [8][4]float32) {
	for u := range waves {
		for x := range waves[u] {
			waves[u][x] = float32(math.Cos(float64((2*x+1)*u)*math.Pi/16) / 2)
			if u == 0 {
				waves[u][x] = math.Sqrt2 / 4
			}
		}
	}
	return waves
}()

func (d *decoder) readQuantizers(p []byte) error {
	for len(p) > 0 && !d.headerOnly {
		size := 1 + int(p[0]>>4)
		if p[0]&^0x13 != 0 || len(p) < 1+64*size {
			return malformed("quantization table")
		}
		steps := new([64]float32)
		for i := range steps {
			if size == 1 {
				steps[i] = float32(p[1+i])
			} else {
				steps[i] = float32(be16(p[1+2*i:]))
			}
		}
		d.quantizers[p[0]&3] = steps
		p = p[1+64*size:]
	}
	return nil
}

// decodeBlocks decodes a sequential scan. Its units have the blocks of every member, or one block of a single member.
func (d *decoder) decodeBlocks(members []*component) error {
	columns, rows := ceilDiv(d.Width, 8*d.across), ceilDiv(d.Height, 8*d.down)
	if c := members[0]; len(members) == 1 {
		columns, rows = ceilDiv(d.Width*c.across, 8*d.across), ceilDiv(d.Height*c.down, 8*d.down)
	}
	for unit := range columns * rows {
		if d.interval > 0 && unit > 0 && unit%d.interval == 0 {
			if err := d.restart(unit/d.interval - 1); err != nil {
				return err
			}
			for _, c := range members {
				c.previous = 0
			}
		}
		for _, c := range members {
			across, down := c.across, c.down
			if len(members) == 1 {
				across, down = 1, 1
			}
			corner := c.samples[8*(unit/columns*down*c.stride+unit%columns*across):]
			for y := range down {
				for x := range across {
					d.decodeBlock(corner[8*(y*c.stride+x):], c)
				}
			}
		}
		if err := d.bits.err(); err != nil {
			return err
		}
	}
	return nil
}

func (d *decoder) decodeBlock(dst []uint16, c *component) {
	const sixteenZeros = 0xf0
	var block, turned [64]float32
	steps := d.quantizers[c.quantizer]
	symbol, difference := d.bits.next(c.dc)
	d.bits.invalid = d.bits.invalid || symbol > 15
	c.previous += difference
	block[0] = float32(c.previous) * steps[0]
	for i := 1; i < 64; i++ {
		symbol, coefficient := d.bits.next(c.ac)
		if symbol&15 == 0 && symbol != sixteenZeros {
			break
		}
		i += int(symbol >> 4)
		if i >= 64 {
			d.bits.invalid = true
			break
		}
		block[zigzag[i]] = float32(coefficient) * steps[i]
	}
	inverseRows(&turned, &block)
	inverseRows(&block, &turned)
	middle, top := float32(int(1)<<(d.Bits-1))+0.5, int32(1)<<d.Bits-1
	for y := range 8 {
		row := dst[y*c.stride:][:8]
		for x, v := range block[8*y:][:8] {
			row[x] = uint16(min(max(int32(v+middle), 0), top))
		}
	}
}

// inverseRows transforms each row of src to a column of dst.
func inverseRows(dst, src *[64]float32) {
	for y := range 8 {
		f := (*[8]float32)(src[8*y:])
		for x := range 4 {
			even := f[0]*basis[0][x] + f[2]*basis[2][x] + f[4]*basis[4][x] + f[6]*basis[6][x]
			odd := f[1]*basis[1][x] + f[3]*basis[3][x] + f[5]*basis[5][x] + f[7]*basis[7][x]
			dst[8*x+y], dst[8*(7-x)+y] = even+odd, even-odd
		}
	}
}

// upsample copies a component to the pixels. Like libjpeg it interpolates
// halved axes, unless there are only two columns or the other axis is smaller still.
func (d *decoder) upsample(dst []uint16, c component) {
	across, down := d.across/c.across, d.down/c.down
	columns, rows := ceilDiv(d.Width, across), ceilDiv(d.Height, down)
	smooth := across <= 2 && down <= 2 && (across == 1 || columns > 2)
	// neighbours returns the sample that covers position i, and the next nearest.
	neighbours := func(i, factor, count int) (near, far int) {
		if !smooth || factor == 1 {
			return i / factor, i / factor
		}
		return i / 2, min(max(i/2+i%2*2-1, 0), count-1)
	}
	for y := range d.Height {
		nearRow, farRow := neighbours(y, down, rows)
		a, b, out := c.samples[nearRow*c.stride:], c.samples[farRow*c.stride:], dst[y*d.Width*d.Components:]
		if across*down == 1 {
			for x, v := range a[:d.Width] {
				out[x*d.Components] = v
			}
			continue
		}
		for x := range d.Width {
			near, far := neighbours(x, across, columns)
			out[x*d.Components] = uint16((9*int(a[near]) + 3*int(a[far]) + 3*int(b[near]) + int(b[far]) + 8) >> 4)
		}
	}
}
