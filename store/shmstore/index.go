package shmstore

import (
	"iter"
	"math/bits"
)

// The index is a hash table with linear probing. A slot is a key's hash and its record.
const (
	slotHash   = 0
	slotRecord = 8
	slotSize   = 16
	minSlots   = 256

	// In place of a record:
	empty   = 0
	deleted = 1
)

// hashKey is FNV-1a, stirred so that its low bits depend on all the others.
// Every process must get the same hash, which rules out hash/maphash.
func hashKey(key string) int64 {
	h := uint64(0xcbf29ce484222325)
	for i := range len(key) {
		h = (h ^ uint64(key[i])) * 0x100000001b3
	}
	hi, lo := bits.Mul64(h, 0x9e3779b97f4a7c15)
	return int64(hi ^ lo)
}

// find returns the slot and record of key, or else the slot that it would take and 0.
func (r *region) find(key string, hash int64) (slot, record int) {
	table, slots := r.ref(atTable)+blockHeader, r.ref(atSlots)
	for i := range slots {
		at := table + (int(hash)+i)&(slots-1)*slotSize
		switch record := r.ref(at + slotRecord); {
		case record > deleted:
			if r.get(at+slotHash) == hash && string(r.keyOf(record)) == key {
				return at, record
			}
		case slot == 0:
			slot = at
			fallthrough
		default:
			if record == empty {
				return slot, 0
			}
		}
	}
	panic("the index has no empty slot")
}

// slots yields the slots that have a record.
func (r *region) slots() iter.Seq[int] {
	table, slots := r.ref(atTable)+blockHeader, r.ref(atSlots)
	return func(yield func(int) bool) {
		for i := range slots {
			if at := table + i*slotSize; r.ref(at+slotRecord) > deleted && !yield(at) {
				return
			}
		}
	}
}

// crowded reports whether the table must be rebuilt before it takes another key.
func (r *region) crowded() bool { return r.ref(atUsed) >= r.ref(atSlots)/4*3 }

// rebuildTable commits a table that is under half full and has no deleted slots.
func (r *region) rebuildTable() error {
	keys := min(r.ref(atKeys), len(r.bytes)/slotSize)
	slots := max(minSlots, 1<<bits.Len(uint(2*keys)))
	block, err := r.allocate(blockHeader + slots*slotSize)
	if err != nil {
		return err
	}
	table := block + blockHeader
	clear(r.bytes[table : table+slots*slotSize])
	moved := 0
	for from := range r.slots() {
		if moved++; moved > keys {
			panic("the index has more keys than it counts")
		}
		hash := r.get(from + slotHash)
		i := int(hash) & (slots - 1)
		for r.ref(table+i*slotSize+slotRecord) != empty {
			i = (i + 1) & (slots - 1)
		}
		r.write(table+i*slotSize+slotHash, hash)
		r.write(table+i*slotSize+slotRecord, r.get(from+slotRecord))
	}
	if old := r.ref(atTable); old != 0 {
		r.free(old)
	}
	r.set(atTable, block)
	r.set(atSlots, slots)
	r.set(atUsed, moved)
	r.commit()
	return nil
}

// publish gives a record the next version and puts it in a slot from find.
// The index takes over one reference to it.
func (r *region) publish(slot int, hash int64, record int) {
	version := r.get(atVersion) + 1
	r.set64(atVersion, version)
	r.set64(record+recordVersion, version)
	old := r.ref(slot + slotRecord)
	r.set(slot+slotRecord, record)
	if old > deleted {
		r.release(old)
		return
	}
	r.set64(slot+slotHash, hash)
	r.set(atKeys, r.ref(atKeys)+1)
	if old == empty {
		r.set(atUsed, r.ref(atUsed)+1)
	}
}

func (r *region) remove(slot int) {
	r.release(r.ref(slot + slotRecord))
	r.set(slot+slotRecord, deleted)
	r.set(atKeys, r.ref(atKeys)-1)
}
