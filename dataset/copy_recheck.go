package dataset

import (
	"context"
	"slices"

	"github.com/gozarr/zarr/internal/engine/grid"
	"github.com/gozarr/zarr/internal/engine/objects"
	"github.com/gozarr/zarr/store"
)

func (j *copyJob) journalKeys(ctx context.Context) (keys []string, err error) {
	for entry, err := range objects.List(ctx, j.dst, j.workKey("done"), true) {
		if err != nil {
			return nil, err
		}
		keys = append(keys, entry.Key)
	}
	return keys, nil
}

// dropOrphanJournals removes the journals that have no record.
func (j *copyJob) dropOrphanJournals(ctx context.Context) error {
	keys, err := j.journalKeys(ctx)
	if err != nil || keys == nil {
		return err
	}
	// Another part may have begun since the look at the target.
	if found, err := loadJSON(ctx, j.dst, j.workKey(recordName), new(record)); found || err != nil {
		return err
	}
	return inParallel(ctx, store.TraitsOf(j.dst).Writes, len(keys), func(i int) error {
		return j.dst.Delete(ctx, keys[i], store.Condition{})
	})
}

// recheck makes the journal forget the tasks whose chunks the target has lost.
// It lists an array only if some of its wanted tasks count as done. It stores nothing.
func (j *copyJob) recheck(ctx context.Context, log *journal, wanted func(array int) taskSpan) error {
	listings := make([]map[int]blockListing, len(j.arrays))
	err := inParallel(ctx, store.TraitsOf(j.dst).Reads, len(j.arrays), func(i int) (err error) {
		tasks := wanted(i)
		if tasks.len() == 0 || slices.Equal(log.missing(step(StageWrite, i), tasks), []taskSpan{tasks}) {
			return nil
		}
		listings[i], err = j.arrays[i].listTarget(ctx)
		return inNode(j.arrays[i].path, err)
	})
	if err != nil {
		return err
	}
	for i, listing := range listings {
		for _, file := range log.files {
			if listing != nil {
				j.arrays[i].recheckFile(file, step(StageWrite, i), listing)
			}
		}
	}
	log.merge()
	return nil
}

// blockListing is what the target holds of one block.
type blockListing struct {
	// objects leaves out empty ones, which a power cut can leave.
	objects int
	tally   uint64
}

func (a *arrayCopy) listTarget(ctx context.Context) (map[int]blockListing, error) {
	blocks := map[int]blockListing{}
	counts := a.target.Array.Grid.Counts(a.shape)
	for object, err := range a.target.stored().Objects(ctx) {
		if err != nil {
			return nil, err
		}
		if object.Coords == nil {
			continue
		}
		number := a.write.blocks.Holding(object.Coords)
		block := blocks[number]
		block.tally += tallyOf(cellNumber(object.Coords, counts), object.Size)
		if object.Size > 0 {
			block.objects++
		}
		blocks[number] = block
	}
	return blocks, nil
}

// recheckFile forgets a step whose tally is not that of the listing. Where the
// journal has no tally, it believes only the tasks that have all their objects.
func (a *arrayCopy) recheckFile(file *journalFile, name string, listing map[int]blockListing) {
	recorded, hasTally := file.Tallies[name]
	var believed []taskSpan
	var tally uint64
	for _, span := range file.Done[name] {
		for task := max(span[0], 0); task < min(span[1], a.write.len()); task++ {
			block := a.write.block(task)
			if hasTally || listing[block].objects == a.objectsIn(block) {
				believed = append(believed, taskSpan{task, task + 1})
				tally += listing[block].tally
			}
		}
	}
	if believed == nil || hasTally && tally != recorded {
		delete(file.Done, name)
		delete(file.Tallies, name)
		return
	}
	file.Done[name] = mergeSpans(believed)
	file.Tallies[name] = tally
}

// objectsIn returns how many objects a block of the target has room for.
func (a *arrayCopy) objectsIn(block int) int {
	lo, hi := a.write.blocks.Chunks(block)
	count := 1
	for axis := range lo {
		count *= hi[axis] - lo[axis]
	}
	return count
}

// takeTally returns the tally of what a task has just stored.
func (a *arrayCopy) takeTally(task int) (tally uint64) {
	target := a.target.Array
	counts := target.Grid.Counts(a.shape)
	for coords := range grid.Each(a.write.blocks.Chunks(a.write.block(task))) {
		if size, stored := a.tallies.take(target.Keys.Key(a.target.dir, coords)); stored {
			tally += tallyOf(cellNumber(coords, counts), size)
		}
	}
	return tally
}
