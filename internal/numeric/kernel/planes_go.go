package kernel

// These are the Go twins of the split and join functions. Each takes at least minWord elements, in groups of that
// many. The last group overlaps the one before, so none is left over.

// minWord is the number of elements that fill one word of each plane.
const minWord = 8

func split2Go(elements *byte, planes *[8]*byte, n int) {
	p0, p1 := planes[0], planes[1]
	for i := 0; i < n; i += minWord {
		i = min(i, n-minWord)
		group := at(elements, 2*i)
		a, b := loadHalves(group, 0, 8), loadHalves(group, 4, 12)
		a, b = exchange(a, b, 16, even16)
		a, b = exchange(a, b, 8, even8)
		store(p0, i, a)
		store(p1, i, b)
	}
}

func join2Go(elements *byte, planes *[8]*byte, n int) {
	p0, p1 := planes[0], planes[1]
	for i := 0; i < n; i += minWord {
		i = min(i, n-minWord)
		a, b := exchange(load(p0, i), load(p1, i), 8, even8)
		a, b = exchange(a, b, 16, even16)
		group := at(elements, 2*i)
		storeHalves(group, 0, 8, a)
		storeHalves(group, 4, 12, b)
	}
}

func split4Go(elements *byte, planes *[8]*byte, n int) {
	for i := 0; i < n; i += minWord {
		i = min(i, n-minWord)
		group := at(elements, 4*i)
		a, b := exchange(loadHalves(group, 0, 16), loadHalves(group, 4, 20), 8, even8)
		c, d := exchange(loadHalves(group, 8, 24), loadHalves(group, 12, 28), 8, even8)
		a, c = exchange(a, c, 16, even16)
		b, d = exchange(b, d, 16, even16)
		store(planes[0], i, a)
		store(planes[1], i, b)
		store(planes[2], i, c)
		store(planes[3], i, d)
	}
}

func join4Go(elements *byte, planes *[8]*byte, n int) {
	for i := 0; i < n; i += minWord {
		i = min(i, n-minWord)
		a, b := exchange(load(planes[0], i), load(planes[1], i), 8, even8)
		c, d := exchange(load(planes[2], i), load(planes[3], i), 8, even8)
		a, c = exchange(a, c, 16, even16)
		b, d = exchange(b, d, 16, even16)
		group := at(elements, 4*i)
		storeHalves(group, 0, 16, a)
		storeHalves(group, 4, 20, b)
		storeHalves(group, 8, 24, c)
		storeHalves(group, 12, 28, d)
	}
}

// split8Go does four planes at a time, since eight words and their addresses would not fit in amd64's registers.
func split8Go(elements *byte, planes *[8]*byte, n int) {
	for i := 0; i < n; i += minWord {
		i = min(i, n-minWord)
		for k := 0; k <= 4; k += 4 {
			group := at(elements, 8*i+k)
			a, b := exchange(loadHalves(group, 0, 32), loadHalves(group, 8, 40), 8, even8)
			c, d := exchange(loadHalves(group, 16, 48), loadHalves(group, 24, 56), 8, even8)
			a, c = exchange(a, c, 16, even16)
			b, d = exchange(b, d, 16, even16)
			store(planes[k], i, a)
			store(planes[k+1], i, b)
			store(planes[k+2], i, c)
			store(planes[k+3], i, d)
		}
	}
}

func join8Go(elements *byte, planes *[8]*byte, n int) {
	for i := 0; i < n; i += minWord {
		i = min(i, n-minWord)
		for k := 0; k <= 4; k += 4 {
			a, b := exchange(load(planes[k], i), load(planes[k+1], i), 8, even8)
			c, d := exchange(load(planes[k+2], i), load(planes[k+3], i), 8, even8)
			a, c = exchange(a, c, 16, even16)
			b, d = exchange(b, d, 16, even16)
			group := at(elements, 8*i+k)
			storeHalves(group, 0, 32, a)
			storeHalves(group, 8, 40, b)
			storeHalves(group, 16, 48, c)
			storeHalves(group, 24, 56, d)
		}
	}
}

// splitBitsGo gathers byte k of eight elements into the k-th word, and then transposes the bits across the words.
func splitBitsGo(elements *byte, planes *[8]*byte, n int) {
	for i := 0; i < n; i += minWord {
		i = min(i, n-minWord)
		group := at(elements, 8*i)

		a, b := exchange(loadHalves(group, 0, 32), loadHalves(group, 8, 40), 8, even8)
		c, d := exchange(loadHalves(group, 16, 48), loadHalves(group, 24, 56), 8, even8)
		a, c = exchange(a, c, 16, even16)
		b, d = exchange(b, d, 16, even16)
		a, b = exchange(a, b, 1, even1)
		c, d = exchange(c, d, 1, even1)
		a, c = exchange(a, c, 2, even2)
		b, d = exchange(b, d, 2, even2)

		e, f := exchange(loadHalves(group, 4, 36), loadHalves(group, 12, 44), 8, even8)
		g, h := exchange(loadHalves(group, 20, 52), loadHalves(group, 28, 60), 8, even8)
		e, g = exchange(e, g, 16, even16)
		f, h = exchange(f, h, 16, even16)
		e, f = exchange(e, f, 1, even1)
		g, h = exchange(g, h, 1, even1)
		e, g = exchange(e, g, 2, even2)
		f, h = exchange(f, h, 2, even2)

		a, e = exchange(a, e, 4, even4)
		store(planes[0], i, a)
		store(planes[4], i, e)
		b, f = exchange(b, f, 4, even4)
		store(planes[1], i, b)
		store(planes[5], i, f)
		c, g = exchange(c, g, 4, even4)
		store(planes[2], i, c)
		store(planes[6], i, g)
		d, h = exchange(d, h, 4, even4)
		store(planes[3], i, d)
		store(planes[7], i, h)
	}
}

func joinBitsGo(elements *byte, planes *[8]*byte, n int) {
	for i := 0; i < n; i += minWord {
		i = min(i, n-minWord)
		group := at(elements, 8*i)

		a, e := exchange(load(planes[0], i), load(planes[4], i), 4, even4)
		b, f := exchange(load(planes[1], i), load(planes[5], i), 4, even4)
		c, g := exchange(load(planes[2], i), load(planes[6], i), 4, even4)
		d, h := exchange(load(planes[3], i), load(planes[7], i), 4, even4)

		a, c = exchange(a, c, 2, even2)
		b, d = exchange(b, d, 2, even2)
		a, b = exchange(a, b, 1, even1)
		c, d = exchange(c, d, 1, even1)
		a, c = exchange(a, c, 16, even16)
		b, d = exchange(b, d, 16, even16)
		a, b = exchange(a, b, 8, even8)
		c, d = exchange(c, d, 8, even8)
		storeHalves(group, 0, 32, a)
		storeHalves(group, 8, 40, b)
		storeHalves(group, 16, 48, c)
		storeHalves(group, 24, 56, d)

		e, g = exchange(e, g, 2, even2)
		f, h = exchange(f, h, 2, even2)
		e, f = exchange(e, f, 1, even1)
		g, h = exchange(g, h, 1, even1)
		e, g = exchange(e, g, 16, even16)
		f, h = exchange(f, h, 16, even16)
		e, f = exchange(e, f, 8, even8)
		g, h = exchange(g, h, 8, even8)
		storeHalves(group, 4, 36, e)
		storeHalves(group, 12, 44, f)
		storeHalves(group, 20, 52, g)
		storeHalves(group, 28, 60, h)
	}
}
