package zfp

// tiling steps through the blocks of a field in C order, and moves their values.
type tiling struct {
	// size is the bytes of a value, and rowCount the rows of 4 values in a block.
	size, rowCount int
	// These have the fastest axis first, and 1 for the extent of an axis that the field lacks.
	shape, strides, at [MaxRank]int
	// inside tells how far the block reaches into the field along each axis.
	inside [MaxRank]int
	// first is the offset of the block's first value. rows has that of each row from there, and
	// present a bit for each row in the field. The offset of any other is that of the row that pads it.
	first   int
	rows    [maxCount / 4]int
	present uint64
}

// padding gives, for a line with 1 to 4 values in the field, which of them stands at each of its places.
var padding = [5][4]int{1: {0, 0, 0, 0}, 2: {0, 1, 1, 0}, 3: {0, 1, 2, 0}, 4: {0, 1, 2, 3}}

// init goes to the first block.
func (t *tiling) init(f Field) {
	t.size = f.Type.Size()
	t.rowCount = 1 << (2*len(f.Shape) - 2)
	stride := t.size
	for axis := range t.shape {
		t.shape[axis] = 1
		if axis < len(f.Shape) {
			t.shape[axis] = f.Shape[len(f.Shape)-1-axis]
		}
		t.strides[axis] = stride
		stride *= t.shape[axis]
	}
	t.locate()
}

// next goes to the next block, and reports whether there is one.
func (t *tiling) next() bool {
	t.at[0] += 4
	if left := t.shape[0] - t.at[0]; left > 0 {
		t.first += 4 * t.size
		t.inside[0] = min(left, 4)
		return true
	}
	for axis := 1; axis < MaxRank; axis++ {
		t.at[axis-1] = 0
		t.at[axis] += 4
		if t.at[axis] < t.shape[axis] {
			t.locate()
			return true
		}
	}
	return false
}

func (t *tiling) locate() {
	before := t.inside
	t.first = 0
	for axis, at := range t.at {
		t.first += at * t.strides[axis]
		t.inside[axis] = min(t.shape[axis]-at, 4)
	}
	if [3]int(before[1:]) == [3]int(t.inside[1:]) {
		return
	}
	t.present = 0
	for row := range t.rowCount {
		offset, present := 0, uint64(1)
		for axis := 1; axis < MaxRank; axis++ {
			i := row >> (2*axis - 2) & 3
			offset += padding[t.inside[axis]][i] * t.strides[axis]
			if i >= t.inside[axis] {
				present = 0
			}
		}
		t.rows[row] = offset
		t.present |= present << row
	}
}

// has reports whether value i of the block lies in the field.
func (t *tiling) has(i int) bool { return i&3 < t.inside[0] && t.present>>(i/4)&1 != 0 }

// gather copies the block out of the field, and pads it.
func (t *tiling) gather(block, field []byte) {
	field = field[t.first:]
	switch rows := t.rows[:t.rowCount]; {
	case t.inside[0] < 4:
		for row, offset := range rows {
			for i, from := range padding[t.inside[0]] {
				copy(block[(4*row+i)*t.size:][:t.size], field[offset+from*t.size:])
			}
		}
	case t.size == 4:
		for row, offset := range rows {
			*(*[16]byte)(block[16*row:]) = [16]byte(field[offset:])
		}
	default:
		for row, offset := range rows {
			*(*[16]byte)(block[32*row:]) = [16]byte(field[offset:])
			*(*[16]byte)(block[32*row+16:]) = [16]byte(field[offset+16:])
		}
	}
}

// scatter copies the block into the field, without its padding.
func (t *tiling) scatter(field, block []byte) {
	field = field[t.first:]
	length, step := t.inside[0]*t.size, 4*t.size
	for row, offset := range t.rows[:t.rowCount] {
		if t.present>>(row&63)&1 == 0 {
			continue
		}
		switch to, from := field[offset:offset+length], block[row*step:row*step+length]; length {
		case 16:
			*(*[16]byte)(to) = [16]byte(from)
		case 32:
			*(*[16]byte)(to) = [16]byte(from)
			*(*[16]byte)(to[16:]) = [16]byte(from[16:])
		default:
			copy(to, from)
		}
	}
}
