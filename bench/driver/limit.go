package main

import (
	"bytes"
	"context"
	"io"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/gozarr/zarr/codec"
	"github.com/gozarr/zarr/internal/format/registry"
)

// A task is one call of a codec, or one copy, that can be made again.
type task struct {
	// size is the room that it needs for its output.
	size int
	run  func(room []byte) error
}

// measureLimit runs the job once to record the calls of its codecs, and times
// only those calls: no store, no new memory, and no copy between layouts.
func measureLimit(ctx context.Context, j *job) (answer, error) {
	var r recording
	for _, name := range []string{"zstd", "gzip", "zlib", "blosc", "shuffle"} {
		r.wrap(name)
	}
	results, err := j.do(ctx)
	if err != nil {
		return answer{}, err
	}
	if len(r.tasks) == 0 {
		for _, v := range append(results, j.values) {
			r.addCopies(v.Len() * v.DType().Size())
		}
	}
	seconds, err := replay(r.tasks)
	return answer{Seconds: seconds}, err
}

// replay returns the seconds that the tasks take on all cores.
func replay(tasks []task) (float64, error) {
	cores := runtime.GOMAXPROCS(0)
	// With fewer tasks than cores, each core does them all and is credited its share.
	repeats := 1
	if len(tasks) < cores {
		repeats = cores
	}
	tasks = slices.Repeat(tasks, repeats)
	size := 0
	for _, t := range tasks {
		size = max(size, t.size)
	}
	rooms := make([][]byte, cores)
	for i := range rooms {
		rooms[i] = bytes.Repeat([]byte{1}, size)
	}
	runtime.GC()

	began := time.Now()
	var next atomic.Int64
	var workers errgroup.Group
	for _, room := range rooms {
		workers.Go(func() (err error) {
			for err == nil {
				i := int(next.Add(1)) - 1
				if i >= len(tasks) {
					break
				}
				err = tasks[i].run(room[:tasks[i].size])
			}
			return err
		})
	}
	err := workers.Wait()
	return time.Since(began).Seconds() / float64(repeats), err
}

type recording struct {
	mu    sync.Mutex
	tasks []task
}

func (r *recording) add(size int, run func(room []byte) error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.tasks = append(r.tasks, task{size, run})
}

// addCopies adds the tasks of copying size bytes from one array to another.
func (r *recording) addCopies(size int) {
	const piece = 1 << 20
	src, dst := bytes.Repeat([]byte{1}, size), bytes.Repeat([]byte{2}, size)
	for at := 0; at < size; at += piece {
		r.add(0, func([]byte) error {
			copy(dst[at:], src[at:min(at+piece, size)])
			return nil
		})
	}
}

// wrap replaces a built-in codec by one that records its calls.
func (r *recording) wrap(name string) {
	factory := registry.Lookup(name, 2).Factory.(codec.Factory)
	codec.Register(name, func(config codec.Config, in codec.Input) (any, error) {
		bound, err := factory(config, in)
		if err != nil {
			return nil, err
		}
		whole := recorder{bound.(codec.BytesToBytes), r}
		if ranges, ok := bound.(codec.RangeDecoder); ok {
			return rangeRecorder{whole, ranges}, nil
		}
		return whole, nil
	})
}

type recorder struct {
	codec.BytesToBytes
	*recording
}

func (r recorder) Encode(dst, src []byte) ([]byte, error) {
	src = bytes.Clone(src)
	r.add(cap(dst), func(room []byte) error {
		_, err := r.BytesToBytes.Encode(room[:0], src)
		return err
	})
	return r.BytesToBytes.Encode(dst, src)
}

func (r recorder) Decode(dst, src []byte) ([]byte, error) {
	decoded, err := r.BytesToBytes.Decode(dst, src)
	if err != nil {
		return nil, err
	}
	src = bytes.Clone(src)
	r.add(len(dst), func(room []byte) error {
		_, err := r.BytesToBytes.Decode(room, src)
		return err
	})
	return decoded, nil
}

type rangeRecorder struct {
	recorder
	ranges codec.RangeDecoder
}

func (r rangeRecorder) DecodeRange(dst []byte, off int, src io.ReaderAt, srcSize, decodedSize int) error {
	stored, err := io.ReadAll(io.NewSectionReader(src, 0, int64(srcSize)))
	if err != nil {
		return err
	}
	decode := func(room []byte) error {
		return r.ranges.DecodeRange(room, off, bytes.NewReader(stored), srcSize, decodedSize)
	}
	r.add(len(dst), decode)
	return decode(dst)
}
