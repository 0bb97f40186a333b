package dataset_test

import (
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/codec"
	"github.com/gozarr/zarr/dataset"
	"github.com/gozarr/zarr/internal/hierarchy"
	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/store"
)

func problemsAt(t *testing.T, st store.Store, path string) map[dataset.Problem]int64 {
	t.Helper()
	result, err := dataset.Verify(t.Context(), nodeAt(t, st, path), nil)
	succeed(t, err)
	return result.Counts
}

// unlisted hides that a store can list.
type unlisted struct{ store.Store }

func TestNoJobTakesASourceThatIsHalfReplaced(t *testing.T) {
	ctx, layout := t.Context(), plainLayout(3)
	old, src := layout.store(t, stepsOf(10, 1, 2, 3)), layout.store(t, stepsOf(20, 1, 2, 3))
	for _, replaced := range []string{"", "v"} {
		replace := func(st store.Store) error {
			return dataset.Append(ctx, nodeAt(t, st, replaced), nodeAt(t, src, replaced), "time", replacing)
		}
		dieAtEachChange(t, snapshot(t, old), replace, func(left *store.MemoryStore, _ map[string]string) {
			record := snapshot(t, left)[strings.TrimPrefix(replaced+"/"+appendRecord, "/")]
			if record == "" {
				return
			}
			for _, at := range []string{"", "v"} {
				failWith(t, dataset.Copy(ctx, store.Memory(), "", nodeAt(t, left, at)), zarr.ErrAppending)
				failWith(t, dataset.Copy(ctx, store.Memory(), "", nodeAt(t, unlisted{left}, at)), zarr.ErrAppending)
				failWith(t, dataset.Append(ctx, nodeAt(t, watch(old, 0), at), nodeAt(t, left, at), "time", replacing), zarr.ErrAppending)
				open := func(context.Context) (store.Store, string, io.Closer, error) { return left, at, nil, nil }
				_, _, err := dataset.Concat(ctx, []dataset.Source{{Name: "left", Open: open}}, "time")
				failWith(t, err, zarr.ErrAppending)

				isMixed := strings.Contains(record, `"saved"`)
				if found := problemsAt(t, left, at); (found[dataset.ProblemDamaged] > 0) != isMixed {
					t.Fatalf("at %q, verifying finds %v beside %s", at, found, record)
				}
			}
			succeed(t, dataset.Copy(ctx, store.Memory(), "", nodeAt(t, left, "time")))
		})
	}
}

func TestACopyTakesNoReplacedStepForGrowth(t *testing.T) {
	layout := feedLayout{v: zarr.Spec{Chunks: []int{2, 1}, Codecs: []codec.Spec{}}}
	times := make([]int32, 201)
	for i := range times {
		times[i] = int32(i + 1)
	}
	before := snapshot(t, layout.store(t, stepsOf(10, times...)))
	copyDuring := func(changes int, steps []step) error {
		st, appended := restored(t, before), false
		return dataset.Copy(t.Context(), store.Memory(), "", nodeAt(t, st, "v"), dataset.MaxMemory(64), dataset.Progress(func(done, total int64) {
			if appended || 2*done < total {
				return
			}
			appended = true
			if err := appendInTime(t, watch(st, changes), layout.store(t, steps), replacing); !errors.Is(err, errDied) {
				succeed(t, err)
			}
		}))
	}
	succeed(t, copyDuring(immortal, stepsOf(20, 202)))

	// The copy has read the fifth step as it was, and would read the last as it is.
	requireMention(t, copyDuring(immortal, stepsOf(20, 5, 201, 202)), "has changed")
	for _, changes := range []int{6, 7} {
		if copyDuring(changes, stepsOf(20, 201, 202)) == nil {
			t.Errorf("a copy takes a replacement that stopped after %d changes", changes)
		}
	}
}

// The inbox grows after each kill.
func TestAFeedThatDiesTwiceLosesNoStep(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for format := 2; format <= 3; format++ {
		inboxes := []store.Store{timeSeries(t, format, 1, 2, 3), timeSeries(t, format, 1, 2, 3, 4), timeSeries(t, format, 1, 2, 3, 4, 5)}
		run := func(day int) func(store.Store) error {
			return func(st store.Store) error {
				return feed(t, st, inboxes[day], skipping, dataset.NoGaps(), dataset.Overwrite(), unheard)
			}
		}
		for _, archive := range []map[string]string{nil, snapshot(t, timeSeries(t, format, 1, 2))} {
			dieAtEachChange(t, archive, run(0), func(left *store.MemoryStore, _ map[string]string) {
				if err := run(1)(watch(left, random.IntN(24))); !errors.Is(err, errDied) {
					succeed(t, err)
				}
				succeed(t, run(2)(left))
				requireValues(t, left, inboxes[2], "time", "x", "v")
				requireNoRecords(t, left)
				requireConsolidated(t, left)
			})
		}
	}
}

func TestAFeedUndoesNoStepThatItCannotRedo(t *testing.T) {
	run := func(st, inbox store.Store) error {
		return feed(t, st, inbox, skipping, dataset.NoGaps(), dataset.Overwrite())
	}
	stopped, rotated := timeSeries(t, 3, 3), timeSeries(t, 3, 4)
	dieAtEachChange(t, snapshot(t, timeSeries(t, 3, 1, 2)), func(st store.Store) error { return run(st, stopped) }, func(left *store.MemoryStore, _ map[string]string) {
		failWith(t, run(watch(left, 0), rotated), dataset.ErrMismatch)
	})
}

func TestAFeedSparesOneThatRuns(t *testing.T) {
	first, second := timeSeries(t, 3, 1, 2, 3), timeSeries(t, 3, 1, 2, 3, 4)
	for _, exists := range []bool{false, true} {
		dst, met := store.Local(t.TempDir(), store.NoSync()), errors.New("no second feed ran")
		if exists {
			succeed(t, feed(t, dst, timeSeries(t, 3, 1, 2)))
		}
		succeed(t, feed(t, dst, first, skipping, midway(func() { met = feed(t, dst, second, skipping, dataset.Overwrite()) })))
		failWith(t, met, zarr.ErrBusy)
		requireValues(t, dst, first, "time", "v")
	}
}

func TestAFeedKeepsTheRecordOfAMove(t *testing.T) {
	st := timeSeries(t, 3, 1, 2)
	const record = `{"version":1,"state":"published","source":"old","moved_to":"new"}`
	put(t, st, hierarchy.CopyRecordName, record)
	succeed(t, feed(t, st, timeSeries(t, 3, 3), dataset.Overwrite()))
	if now := snapshot(t, st)[hierarchy.CopyRecordName]; now != record {
		t.Errorf("the record is %q", now)
	}
}

func TestAStoppedResizeShowsAndTakesNoAppend(t *testing.T) {
	lengthsIn := func(st store.Store) (lengths []int) {
		for _, at := range []string{"time", "edges", "v", "g/w"} {
			lengths = append(lengths, nodeAt(t, st, at).(*zarr.Array).Shape()[0])
		}
		return slices.Compact(lengths)
	}
	for format := 2; format <= 3; format++ {
		src := restored(t, household(t, format))
		succeed(t, zarr.Write(t.Context(), nodeAt(t, src, "time").(*zarr.Array), nd.Select(), []int32{6, 7, 8, 9, 10}))
		for _, length := range []int{3, 7} {
			resize := func(st store.Store) error { return resizeTime(st, length) }
			dieAtEachChange(t, household(t, format), resize, func(left *store.MemoryStore, after map[string]string) {
				if len(lengthsIn(left)) > 1 {
					if found := problemsAt(t, left, ""); found[dataset.ProblemInconsistent] == 0 {
						t.Fatalf("verifying finds only %v", found)
					}
					failWith(t, appendInTime(t, watch(left, 0), src, unheard), dataset.ErrMismatch)
				}
				succeed(t, resize(left))
				requireObjects(t, left, after)
			})
		}
	}
}
