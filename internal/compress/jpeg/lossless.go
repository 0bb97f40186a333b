package jpeg

// halfRange is the symbol of a difference of 32768, which has no further bits.
const halfRange = 16

// decodeDifferences decodes a lossless scan, whose samples were shifted right by shift bits.
func (d *decoder) decodeDifferences(members []*component, predictor, shift int) error {
	if predictor < 1 || predictor > 7 || shift >= d.Bits || d.interval%d.Width != 0 {
		return malformed("lossless scan")
	}
	rows := d.Height
	if d.interval > 0 {
		rows = d.interval / d.Width
	}
	step := d.Components
	span := (d.Width-1)*step + 1
	for y := range d.Height {
		if y > 0 && y%rows == 0 {
			if err := d.restart(y/rows - 1); err != nil {
				return err
			}
		}
		start := y * d.Width * step
		for at := start; at < start+span; at += step {
			for _, c := range members {
				symbol, difference := d.bits.next(c.dc)
				if symbol >= halfRange {
					difference = 1 << 15
					d.bits.invalid = d.bits.invalid || symbol > halfRange
				}
				c.samples[at] = uint16(difference)
			}
		}
		if err := d.bits.err(); err != nil {
			return err
		}
		for _, c := range members {
			row := c.samples[start:][:span]
			if y%rows == 0 {
				row[0] += 1 << (d.Bits - shift - 1)
				addPredictions(row, row, step, 1)
			} else {
				above := c.samples[start-c.stride:][:span]
				row[0] += above[0]
				addPredictions(row, above, step, predictor)
			}
		}
	}
	for _, c := range members {
		for at := 0; shift > 0 && at < len(c.samples); at += step {
			c.samples[at] <<= shift
		}
	}
	return nil
}

// addPredictions turns the differences after the first of a row into samples.
func addPredictions(row, above []uint16, step, predictor int) {
	left := row[0]
	for at := step; at < len(row); at += step {
		a, b, c := int32(left), int32(above[at]), int32(above[at-step])
		switch predictor {
		case 2:
			a = b
		case 3:
			a = c
		case 4:
			a += b - c
		case 5:
			a += (b - c) >> 1
		case 6:
			a = b + (a-c)>>1
		case 7:
			a = (a + b) >> 1
		}
		left = row[at] + uint16(a)
		row[at] = left
	}
}
