package shmstore

import "github.com/gozarr/zarr/internal/sys/shmem"

// A record is a block with a key and then a value, which never change once it is published.
const (
	recordRefs     = blockNext // one for the index, and one for each hold
	recordVersion  = blockPrev
	recordKeyLen   = blockHeader
	recordValueLen = blockHeader + 8
	recordKey      = blockHeader + 16
)

// A hold is a block that keeps a record for one attachment, so that a large
// value can be written or read without the lock. Holds are on one list, where
// those of the dead are found.
const (
	holdToken  = blockHeader
	holdRecord = blockHeader + 8
	holdSize   = blockHeader + 16
)

// newRecord returns a record with one reference and an unwritten value.
func (r *region) newRecord(key string, valueLen int) (int, error) {
	record, err := r.allocate(recordKey + len(key) + valueLen)
	if err != nil {
		return 0, err
	}
	r.set(record+recordRefs, 1)
	r.write(record+recordKeyLen, int64(len(key)))
	r.write(record+recordValueLen, int64(valueLen))
	copy(r.keyOf(record), key)
	return record, nil
}

func (r *region) keyOf(record int) []byte {
	return r.bytes[record+recordKey:][:r.ref(record+recordKeyLen)]
}

func (r *region) valueOf(record int) []byte {
	return r.bytes[record+recordKey+r.ref(record+recordKeyLen):][:r.ref(record+recordValueLen)]
}

func (r *region) retain(record int) { r.set(record+recordRefs, r.ref(record+recordRefs)+1) }

func (r *region) release(record int) {
	if refs := r.ref(record + recordRefs); refs > 1 {
		r.set(record+recordRefs, refs-1)
	} else {
		r.free(record)
	}
}

// newHold returns a hold that has no record yet.
func (r *region) newHold() (int, error) {
	hold, err := r.allocate(holdSize)
	if err != nil {
		return 0, err
	}
	r.write(hold+holdToken, int64(r.token))
	r.write(hold+holdRecord, 0)
	r.link(atHolds, hold)
	return hold, nil
}

func (r *region) dropHold(hold int) {
	if record := r.ref(hold + holdRecord); record != 0 {
		r.release(record)
	}
	r.unlink(hold)
	r.free(hold)
}

// dropDeadHolds frees what attachments left behind when they died or closed, and commits.
func (r *region) dropDeadHolds() error {
	known := map[uint64]bool{r.token: true}
	for hold, steps := r.ref(atHolds), 0; hold != 0; steps++ {
		if steps > len(r.bytes)/holdSize {
			panic("the list of holds has no end")
		}
		token, next := uint64(r.get(hold+holdToken)), r.ref(hold+blockNext)
		alive, asked := known[token]
		if !asked {
			var err error
			alive, err = shmem.Alive(r.file, token)
			if err != nil {
				return err
			}
			known[token] = alive
		}
		if !alive {
			r.dropHold(hold)
			r.commit()
		}
		hold = next
	}
	return nil
}
