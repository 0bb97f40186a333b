package hdf5

import (
	"context"
	"sort"
)

// The kinds of version 1 B-tree.
const (
	groupTree = 0
	chunkTree = 1
)

// btree1 is a B-tree of version 1. A node has keys and children in turn, and no checksum.
type btree1 struct {
	f             *File
	root          int64
	kind, keySize int
	// compare, unless nil, orders two keys. Each node is checked with it, so
	// that a damaged key is an error and does not hide a chunk.
	compare func(a, b []byte) int
}

type btree1Node struct {
	level, count int
	// entries holds a key and an address for each child.
	entries []byte
}

// anyLevel stands for the level of the root, which only the root states.
const anyLevel = -1

func (t btree1) entrySize() int { return t.keySize + t.f.offsetSize }

func (t btree1) key(n btree1Node, i int) []byte { return n.entries[i*t.entrySize():][:t.keySize] }

func (t btree1) child(n btree1Node, i int) (int64, error) {
	c := cursor{f: t.f, what: "B-tree", at: t.root, data: n.entries[i*t.entrySize()+t.keySize:]}
	address := c.address()
	if address == Undefined {
		c.fail("has an entry without an address")
	}
	return address, c.err
}

// node reads a node. Unless it is the root, first is the key that its parent has for it.
func (t btree1) node(ctx context.Context, at int64, level int, first []byte) (n btree1Node, err error) {
	const what = "B-tree"
	c := t.f.read(ctx, what, at, 8)
	c.expect("TREE")
	kind := c.int(1)
	n.level, n.count = c.int(1), c.int(2)
	if kind != t.kind || n.level > maxTreeDepth || level != anyLevel && (n.level != level || n.count == 0) {
		c.fail("does not fit its place")
	}
	if c.err != nil {
		return n, c.err
	}
	c = t.f.read(ctx, what, at+int64(8+2*t.f.offsetSize), int64(n.count*t.entrySize()))
	n.entries = c.data
	if t.compare == nil || c.err != nil {
		return n, c.err
	}
	ordered := first == nil || t.compare(first, t.key(n, 0)) <= 0
	for i := 1; i < n.count && ordered; i++ {
		ordered = t.compare(t.key(n, i-1), t.key(n, i)) < 0
	}
	if !ordered {
		c.fail("has keys out of order")
	}
	return n, c.err
}

// floor returns the last entry of the leaves whose key is not after target, or a nil key.
func (t btree1) floor(ctx context.Context, target []byte) (key []byte, at int64, err error) {
	at = t.root
	for level := anyLevel; ; {
		n, err := t.node(ctx, at, level, key)
		if err != nil {
			return nil, 0, err
		}
		i := sort.Search(n.count, func(i int) bool { return t.compare(t.key(n, i), target) > 0 }) - 1
		if i < 0 {
			return nil, 0, nil
		}
		key = t.key(n, i)
		at, err = t.child(n, i)
		if err != nil || n.level == 0 {
			return key, at, err
		}
		level = n.level - 1
	}
}

// each visits the entries of the leaves, until visit fails.
func (t btree1) each(ctx context.Context, visit func(key []byte, at int64) error) error {
	room := t.f.budget("B-tree")
	var descend func(at int64, level int, first []byte) error
	descend = func(at int64, level int, first []byte) error {
		n, err := t.node(ctx, at, level, first)
		if err == nil {
			err = room.spend(len(n.entries))
		}
		for i := 0; i < n.count && err == nil; i++ {
			at, err = t.child(n, i)
			switch {
			case err != nil:
			case n.level == 0:
				err = visit(t.key(n, i), at)
			default:
				err = descend(at, n.level-1, t.key(n, i))
			}
		}
		return err
	}
	return descend(t.root, anyLevel, nil)
}
