package hdf5

import (
	"context"
	"sort"
)

const btree2Name = "version 2 B-tree"

// btree2 is a B-tree of version 2. Inner nodes hold records too.
type btree2 struct {
	f          *File
	root       btree2Pointer
	recordSize int
	// countSize is the size of a pointer's count of records, and pointerSizes that of a whole pointer at each depth.
	countSize    int
	pointerSizes []int
}

// btree2Pointer has what is needed to read a node. The depth of a leaf is 0.
type btree2Pointer struct {
	at           int64
	count, depth int
}

type btree2Node struct {
	btree2Pointer
	records, pointers []byte
}

// btree2 opens a tree, which must be of one kind and have records of at least some size.
func (f *File) btree2(ctx context.Context, at int64, kind, minRecordSize int) (*btree2, error) {
	const overhead = 6 + checksumSize // of a node
	c := f.readChecked(ctx, btree2Name, "BTHD", at, int64(18+f.offsetSize+f.lengthSize))
	c.version(0, 0)
	found, nodeSize := c.int(1), c.count(4)
	t := &btree2{f: f, recordSize: c.int(2)}
	t.root.depth = c.int(2)
	c.skip(2)
	t.root.at, t.root.count = c.address(), c.int(2)
	if found != kind || t.recordSize < minRecordSize || t.root.depth > maxTreeDepth {
		c.fail("does not fit its place")
	}
	if c.err != nil {
		return nil, c.err
	}
	// The widths of a pointer's fields follow from the most records that can lie below it.
	below := (nodeSize - overhead) / int64(t.recordSize)
	t.countSize = bytesFor(below)
	t.pointerSizes = make([]int, t.root.depth+1)
	for depth := 1; depth <= t.root.depth; depth++ {
		size := f.offsetSize + t.countSize
		if depth > 1 {
			size += bytesFor(below)
		}
		t.pointerSizes[depth] = size
		records := (nodeSize - overhead - int64(size)) / int64(t.recordSize+size)
		below = (records+1)*below + records
	}
	return t, nil
}

func (t *btree2) node(ctx context.Context, p btree2Pointer) (btree2Node, error) {
	signature := "BTIN"
	if p.depth == 0 {
		signature = "BTLF"
	}
	count := min(int64(p.count), maxBlockBytes)
	records := count * int64(t.recordSize)
	c := t.f.readChecked(ctx, btree2Name, signature, p.at, 6+records+(count+1)*int64(t.pointerSizes[p.depth]))
	c.skip(2)
	n := btree2Node{btree2Pointer: p, records: c.take(int(records))}
	n.pointers = c.data
	return n, c.err
}

func (t *btree2) record(n btree2Node, i int) []byte {
	return n.records[i*t.recordSize:][:t.recordSize]
}

func (t *btree2) child(ctx context.Context, n btree2Node, i int) (btree2Node, error) {
	c := t.f.cursor(btree2Name, n.at, n.pointers[i*t.pointerSizes[n.depth]:])
	p := btree2Pointer{at: c.address(), count: c.int(t.countSize), depth: n.depth - 1}
	if c.err != nil {
		return btree2Node{}, c.err
	}
	return t.node(ctx, p)
}

// find returns the record for which compare gives 0, or nil. It gives less for the records before that.
func (t *btree2) find(ctx context.Context, compare func(record []byte) int) ([]byte, error) {
	if t.root.at == Undefined {
		return nil, nil
	}
	n, err := t.node(ctx, t.root)
	for err == nil {
		i, found := sort.Find(n.count, func(i int) int { return -compare(t.record(n, i)) })
		if found {
			return t.record(n, i), nil
		}
		if n.depth == 0 {
			break
		}
		n, err = t.child(ctx, n, i)
	}
	return nil, err
}

// each visits the records, until visit fails.
func (t *btree2) each(ctx context.Context, visit func(record []byte) error) error {
	if t.root.at == Undefined {
		return nil
	}
	room := t.f.budget(btree2Name)
	var descend func(n btree2Node, err error) error
	descend = func(n btree2Node, err error) error {
		if err == nil {
			err = room.spend(len(n.records) + len(n.pointers))
		}
		for i := 0; i <= n.count && err == nil; i++ {
			if n.depth > 0 {
				err = descend(t.child(ctx, n, i))
			}
			if i < n.count && err == nil {
				err = visit(t.record(n, i))
			}
		}
		return err
	}
	return descend(t.node(ctx, t.root))
}
