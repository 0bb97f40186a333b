package shmstore

import (
	"math/bits"

	"github.com/gozarr/zarr/internal/sys/shmem"
)

// The heap is a row of blocks that ends in a small one, which is never free.
// Free neighbours are merged, and free blocks are on a list for their size class.
// The first four words of a block change only through the journal.
const (
	blockSize   = 0  // plus isFree
	blockBefore = 8  // the size of the block before, or 0
	blockNext   = 16 // on a list
	blockPrev   = 24 // the word that points to this block
	blockHeader = 32

	isFree = 1
	grain  = 16

	classBits = 2 // classes to each power of two, as a power of two
	classes   = (atEntries - atClasses) / 8

	firstSize = 64 << 10
	// maxSpare bounds what growth takes beyond its need, and so how long it holds the lock.
	maxSpare = 16 << 20
)

func classOf(size int) int {
	shift := bits.Len(uint(size)) - 1 - classBits
	return shift<<classBits | size>>shift&(1<<classBits-1)
}

func (r *region) sizeOf(block int) int { return r.ref(block+blockSize) &^ isFree }

func (r *region) isFree(block int) bool { return r.ref(block+blockSize)&isFree != 0 }

// link puts a block at the head of the list that the word at head begins.
func (r *region) link(head, block int) {
	next := r.ref(head)
	r.set(block+blockNext, next)
	r.set(block+blockPrev, head)
	if next != 0 {
		r.set(next+blockPrev, block+blockNext)
	}
	r.set(head, block)
}

func (r *region) unlink(block int) {
	next, prev := r.ref(block+blockNext), r.ref(block+blockPrev)
	r.set(prev, next)
	if next != 0 {
		r.set(next+blockPrev, prev)
	}
}

func (r *region) markFree(block, size int) {
	r.set(block+blockSize, size|isFree)
	r.set(block+size+blockBefore, size)
	r.link(atClasses+8*classOf(size), block)
}

func (r *region) free(block int) {
	size := r.sizeOf(block)
	if after := block + size; r.isFree(after) {
		r.unlink(after)
		size += r.sizeOf(after)
	}
	if before := block - r.ref(block+blockBefore); before != block && r.isFree(before) {
		r.unlink(before)
		block, size = before, size+r.sizeOf(before)
	}
	r.markFree(block, size)
}

// allocate returns a block of at least size bytes, header included.
//
// It commits first. So the block was free at the last commit, and a rollback
// needs nothing that lies past its header.
func (r *region) allocate(size int) (int, error) {
	r.commit()
	size = (size + grain - 1) &^ (grain - 1)
	block := r.findFree(size)
	if block == 0 {
		if err := r.dropDeadHolds(); err != nil {
			return 0, err
		}
		block = r.findFree(size)
	}
	if block == 0 {
		var err error
		block, err = r.grow(size)
		if err != nil {
			return 0, err
		}
	}
	r.unlink(block)
	if rest := r.sizeOf(block) - size; rest >= blockHeader {
		r.set(block+size+blockBefore, size)
		r.markFree(block+size, rest)
	} else {
		size += rest
	}
	r.set(block+blockSize, size)
	return block, nil
}

// maxMisfits bounds the search in a request's own class, where blocks may be too small.
const maxMisfits = 8

func (r *region) findFree(size int) int {
	class := classOf(size)
	block := r.ref(atClasses + 8*class)
	for tries := 0; block != 0 && tries < maxMisfits; tries++ {
		if r.sizeOf(block) >= size {
			return block
		}
		block = r.ref(block + blockNext)
	}
	for class++; class < classes; class++ {
		if block := r.ref(atClasses + 8*class); block != 0 {
			return block
		}
	}
	return 0
}

// grow commits a longer heap, and returns its last free block, which has at least need bytes.
func (r *region) grow(need int) (int, error) {
	old := r.ref(atSize)
	size := old + need + min(old/2, maxSpare)&^(grain-1)
	if shmem.Grow(r.file, old, size) != nil {
		size = old + need
		if err := shmem.Grow(r.file, old, size); err != nil {
			return 0, err
		}
	}
	if err := r.cover(size); err != nil {
		return 0, err
	}
	r.extend(old, size)
	end := size - blockHeader
	return end - r.ref(end+blockBefore), nil
}

// extend turns the heap's last block into a free one that reaches a new last block.
func (r *region) extend(old, size int) {
	r.set(atSize, size) // first, so that whoever undoes the rest has mapped it
	r.set(size-blockHeader+blockSize, blockHeader)
	r.set(old-blockHeader+blockSize, size-old)
	r.free(old - blockHeader)
	r.commit()
}
