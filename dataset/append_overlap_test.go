package dataset_test

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/codec"
	"github.com/gozarr/zarr/dataset"
	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/store"
)

var (
	skipping  = dataset.OnOverlap(dataset.OverlapSkip)
	replacing = dataset.OnOverlap(dataset.OverlapReplace)
)

const appendRecord = ".gozarr-append.json"

// step is a value of the coordinate time, and the two values of v there.
type step struct {
	time int32
	v    [2]int32
}

func stepsOf(gain int32, times ...int32) (steps []step) {
	for _, time := range times {
		steps = append(steps, step{time, [2]int32{gain * time, gain*time + 1}})
	}
	return steps
}

// feedLayout says how some steps are stored.
type feedLayout struct {
	v                zarr.Spec
	timeLast, labels bool
}

func plainLayout(format int) feedLayout {
	return feedLayout{v: zarr.Spec{Format: format, Chunks: []int{2, 2}}}
}

func (l feedLayout) store(t *testing.T, steps []step) *store.MemoryStore {
	st := store.Memory()
	group, err := zarr.CreateGroup(t.Context(), st, "", zarr.GroupSpec{Format: l.v.Format})
	succeed(t, err)
	times, labels, v := make([]int32, len(steps)), make([]string, len(steps)), make([]int32, 2*len(steps))
	for i, s := range steps {
		times[i], labels[i] = s.time, fmt.Sprint("at ", s.time)
		if l.timeLast {
			v[i], v[len(steps)+i] = s.v[0], s.v[1]
		} else {
			copy(v[2*i:], s.v[:])
		}
	}
	if l.labels {
		addVariable(t, st, "time", alongTime, labels...)
	} else {
		addVariable(t, st, "time", alongTime, times...)
	}
	l.v.Shape, l.v.Dims = []int{len(steps), 2}, []string{"time", "x"}
	if l.timeLast {
		l.v.Shape, l.v.Dims = []int{2, len(steps)}, []string{"x", "time"}
	}
	addVariable(t, st, "v", l.v, v...)
	succeed(t, group.Consolidate(t.Context()))
	return st
}

func (l feedLayout) withRandomChunks(random *rand.Rand) feedLayout {
	l.v = zarr.Spec{Format: 2 + random.IntN(2), Chunks: []int{1 + random.IntN(4), 1 + random.IntN(4)}}
	if l.v.Format == 3 && random.IntN(2) == 0 {
		l.v.Shards = []int{2 * l.v.Chunks[0], 2 * l.v.Chunks[1]}
	}
	if random.IntN(3) == 0 {
		// This filter may refuse a value, so each write is rehearsed.
		l.v.Codecs = []codec.Spec{{Name: "numcodecs.delta", Config: codec.Config{"dtype": "<i4", "astype": "<i2"}}}
	}
	return l
}

// modelAppend returns the steps after an append, or nil if it must be refused.
func modelAppend(old, given []step, how dataset.Overlap, labels bool) []step {
	result := slices.Clone(old)
	for _, s := range given {
		at := slices.IndexFunc(old, func(o step) bool { return o.time == s.time })
		switch {
		case at >= 0 && how == dataset.OverlapReplace:
			result[at] = s
		case at >= 0 && how == dataset.OverlapSkip:
		case at >= 0, !labels && len(result) > 0 && s.time <= result[len(result)-1].time:
			return nil
		default:
			result = append(result, s)
		}
	}
	return result
}

func TestOverlapsAgreeWithAModel(t *testing.T) {
	refused, replaced := 0, 0
	for seed := range uint64(120) {
		random := rand.New(rand.NewPCG(seed, 17))
		layout := feedLayout{timeLast: random.IntN(2) == 0, labels: random.IntN(3) == 0}
		var old, stored []step
		end := int32(random.IntN(10))
		for time := int32(1); time <= 12; time++ {
			s := stepsOf(10, time)[0]
			isOld := time <= end && random.IntN(8) > 0
			if isOld {
				old = append(old, s)
			}
			s.v[random.IntN(2)] += int32(random.IntN(2))
			if random.IntN(3) > 0 || time == 12 {
				stored = append(stored, s)
			}
		}
		if layout.labels {
			random.Shuffle(len(stored), func(i, k int) { stored[i], stored[k] = stored[k], stored[i] })
		}
		how := []dataset.Overlap{dataset.OverlapRefuse, dataset.OverlapSkip, dataset.OverlapReplace, dataset.OverlapReplace}[random.IntN(4)]
		first, last, stride := random.IntN(len(stored)), len(stored), 1+random.IntN(2)
		last -= random.IntN(last - first)
		given, opts := stored, []dataset.Option{dataset.OnOverlap(how)}
		if random.IntN(2) == 0 {
			given = nil
			for i := first; i < last; i += stride {
				given = append(given, stored[i])
			}
			sel, err := nd.ParseSelection(fmt.Sprintf("time=%d:%d:%d", first, last, stride))
			succeed(t, err)
			opts = append(opts, dataset.Select(sel))
		}
		dst, src := layout.withRandomChunks(random).store(t, old), layout.withRandomChunks(random).store(t, stored)
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			want := modelAppend(old, given, how, layout.labels)
			if want == nil {
				refused++
				failWith(t, appendInTime(t, watch(dst, 0), src, opts...), dataset.ErrMismatch)
				return
			}
			if !slices.Equal(want[:len(old)], old) {
				replaced++
			}
			succeed(t, appendInTime(t, dst, src, opts...))
			requireValues(t, dst, layout.store(t, want), "time", "v")
			requireNoRecords(t, dst)
			if how != dataset.OverlapRefuse {
				succeed(t, appendInTime(t, watch(dst, 0), src, opts...))
			}
		})
	}
	if refused < 10 || replaced < 10 {
		t.Errorf("only %d appends were refused, and %d replaced a step", refused, replaced)
	}
}

func requireNoRecords(t *testing.T, st store.Lister) {
	t.Helper()
	for key := range snapshot(t, st) {
		if strings.Contains(key, ".gozarr-") {
			t.Fatalf("%s is left", key)
		}
	}
}

func TestAReplacingAppendDiesAtEachChange(t *testing.T) {
	for format := 2; format <= 3; format++ {
		layout := plainLayout(format)
		old := layout.store(t, stepsOf(10, 1, 2, 3, 4, 5))
		src, other := layout.store(t, stepsOf(20, 2, 4, 5, 6, 7)), layout.store(t, stepsOf(10, 9))
		replace := func(st store.Store) error { return appendInTime(t, st, src, replacing) }
		discard := func(st store.Store) error { return appendInTime(t, st, other, dataset.Overwrite()) }
		undone := snapshot(t, layout.store(t, stepsOf(10, 1, 2, 3, 4, 5, 9)))
		whole := slices.Concat(stepsOf(10, 1), stepsOf(20, 2), stepsOf(10, 3), stepsOf(20, 4, 5, 6, 7))
		var halfPublished map[string]string

		after := dieAtEachChange(t, snapshot(t, old), replace, func(left *store.MemoryStore, after map[string]string) {
			kept := snapshot(t, left)
			record := kept[appendRecord]
			if record == "" {
				requireObjects(t, left, snapshot(t, old))
				return
			}
			if !strings.Contains(record, `"version":2`) {
				t.Fatalf("a program that cannot restore values would take up %s", record)
			}
			if dataset.Copy(t.Context(), store.Memory(), "", nodeAt(t, left, "")) == nil {
				t.Fatal("a copy takes what may be half replaced")
			}
			succeed(t, replace(left))
			requireObjects(t, left, after)

			left = restored(t, kept)
			if strings.Contains(record, `"done"`) {
				succeed(t, appendInTime(t, left, other))
				requireObjects(t, left, snapshot(t, layout.store(t, append(whole, stepsOf(10, 9)...))))
				return
			}
			failWith(t, appendInTime(t, watch(left, 0), other), dataset.ErrUnfinished)
			failWith(t, appendInTime(t, watch(left, 0), src, skipping), dataset.ErrUnfinished)
			succeed(t, discard(left))
			requireObjects(t, left, undone)
			halfPublished = kept
		})
		requireObjects(t, restored(t, after), snapshot(t, layout.store(t, whole)))

		dieAtEachChange(t, halfPublished, discard, func(left *store.MemoryStore, _ map[string]string) {
			kept := snapshot(t, left)
			succeed(t, discard(left))
			requireObjects(t, left, undone)
			left = restored(t, kept)
			succeed(t, appendInTime(t, left, src, replacing, dataset.Overwrite()))
			requireObjects(t, left, after)
		})
	}
}

// The sample is an append that died with one of two chunks replaced. It must stay as it is.
func frozenReplacement(t *testing.T) (target map[string]string, source store.Store) {
	return snapshot(t, store.FS(os.DirFS("testdata/unfinished-append-v2/target"))), store.FS(os.DirFS("testdata/unfinished-append-v2/source"))
}

func TestAFrozenReplacementIsFinishedOrUndone(t *testing.T) {
	kept, src := frozenReplacement(t)
	layout := plainLayout(3)
	target := restored(t, kept)
	succeed(t, appendInTime(t, target, src, replacing))
	requireValues(t, target, layout.store(t, append(stepsOf(10, 1), stepsOf(20, 2, 3, 4)...)), "time", "v")
	requireNoRecords(t, target)

	target = restored(t, kept)
	succeed(t, appendInTime(t, target, layout.store(t, stepsOf(10, 9)), dataset.Overwrite()))
	requireValues(t, target, layout.store(t, stepsOf(10, 1, 2, 3, 9)), "time", "v")
	requireNoRecords(t, target)
}

func TestDiscardingNamesTheStepsThatItCannotRestore(t *testing.T) {
	kept, _ := frozenReplacement(t)
	maps.DeleteFunc(kept, func(key, _ string) bool { return strings.HasPrefix(key, ".gozarr-copy/") })
	target, warnings := restored(t, kept), ""
	before := elementsAt(t, target, "v").Bytes
	succeed(t, appendInTime(t, target, plainLayout(3).store(t, stepsOf(10, 9)), dataset.Overwrite(), collect(&warnings)))
	requireWords(t, warnings, "from position 1 to 2 each may be old or new")
	if now := elementsAt(t, target, "v").Bytes; !slices.Equal(now[:len(before)], before) {
		t.Errorf("the values %v have become %v", before, now)
	}
}

func collect(warnings *string) dataset.Option {
	return dataset.Warn(func(message string) { *warnings += message + "\n" })
}

func TestARerunReplacesNoStepThatWasNotSaved(t *testing.T) {
	layout := plainLayout(3)
	want := append(stepsOf(10, 1), stepsOf(20, 2, 3)...)
	target, src := layout.store(t, stepsOf(10, 1, 2, 3)), layout.store(t, want)
	failWith(t, appendInTime(t, watch(target, 5), src, replacing), errDied)
	succeed(t, zarr.Write(t.Context(), nodeAt(t, target, "v").(*zarr.Array), nd.Select(nd.At(0)), []int32{7, 7}))
	failWith(t, appendInTime(t, watch(target, 0), src, replacing), dataset.ErrUnfinished)
	succeed(t, appendInTime(t, target, src, replacing, dataset.Overwrite()))
	requireObjects(t, target, snapshot(t, src))
}

func TestARecordThatCannotBeTrueIsRefused(t *testing.T) {
	for _, change := range [][2]string{{"[[1,3]]", "[[1,99999999999]]"}, {"[[1,3]]", "[]"}, {`"saved"`, `"later"`}, {`"version":2`, `"version":3`}} {
		kept, src := frozenReplacement(t)
		kept[appendRecord] = strings.Replace(kept[appendRecord], change[0], change[1], 1)
		err := appendInTime(t, watch(restored(t, kept), 0), src, replacing, dataset.Overwrite())
		if !errors.Is(err, zarr.ErrDamaged) && !errors.Is(err, errors.ErrUnsupported) {
			t.Errorf("%s: got %v", change[1], err)
		}
	}
}

func TestOverlapsThatCannotBeToldAreRefused(t *testing.T) {
	layout := plainLayout(3)
	failWith(t, appendInTime(t, watch(layout.store(t, stepsOf(1, 1, 2)), 0), layout.store(t, stepsOf(2, 2, 2)), skipping), dataset.ErrMismatch)
	failWith(t, appendInTime(t, watch(layout.store(t, stepsOf(1, 1, 2, 2)), 0), layout.store(t, stepsOf(2, 2)), replacing), dataset.ErrMismatch)
	dst, src := layout.store(t, stepsOf(1, 1)), layout.store(t, stepsOf(1, 2))
	failWith(t, appendInTime(t, dst, src, dataset.OnOverlap("merge")), fs.ErrInvalid)
	succeed(t, errors.Join(zarr.Delete(t.Context(), dst, "time"), zarr.Delete(t.Context(), src, "time")))
	for _, option := range []dataset.Option{skipping, replacing, dataset.NoGaps()} {
		requireMention(t, appendInTime(t, watch(dst, 0), src, option), "no coordinate")
	}
}

func TestAStepIsKnownInEitherRoundingOfItsTime(t *testing.T) {
	days := zarr.Spec{Dims: []string{"time"}, Attrs: zarr.Attrs{"units": "days since 1850-01-01"}}
	dst, src := store.Memory(), store.Memory()
	last := 62000 + 1.0/24
	addVariable(t, dst, "time", days, 62000, last)
	addVariable(t, src, "time", days, math.Nextafter(last, 63000))
	succeed(t, appendInTime(t, watch(dst, 0), src, skipping))
}

func TestStepsArePlacedByACoordinateBesideOrAbove(t *testing.T) {
	layout := plainLayout(3)
	dst, src := layout.store(t, stepsOf(10, 1, 2, 3)), layout.store(t, stepsOf(20, 1, 2, 3))
	succeed(t, dataset.Append(t.Context(), nodeAt(t, dst, "v"), nodeAt(t, src, "v"), "time", replacing, dataset.Where("time=2..2")))
	requireValues(t, dst, layout.store(t, slices.Concat(stepsOf(10, 1), stepsOf(20, 2), stepsOf(10, 3))), "v")

	tree := func(gain int32, times ...int32) *store.MemoryStore {
		st := layout.store(t, stepsOf(gain, times...))
		addVariable(t, st, "station/w", alongTime, times...)
		return st
	}
	dst = tree(10, 1, 2)
	succeed(t, appendInTime(t, dst, tree(10, 2, 3, 4), skipping, dataset.NoGaps(), dataset.Where("time=..3")))
	requireValues(t, dst, tree(10, 1, 2, 3), "time", "v", "station/w")
}

func TestReplacingIsRehearsedUnderAFilter(t *testing.T) {
	layout := plainLayout(3)
	layout.v.Chunks = []int{3, 1}
	layout.v.Codecs = []codec.Spec{{Name: "numcodecs.delta", Config: codec.Config{"dtype": "<i4", "astype": "|i1"}}}
	dst := layout.store(t, stepsOf(100, 1, 2, 3))
	// The new value is near enough to the one before it, but not to the one after.
	failWith(t, appendInTime(t, watch(dst, 0), plainLayout(3).store(t, stepsOf(50, 2)), replacing), dataset.ErrMismatch)
}
