package refstore

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/gozarr/zarr/internal/engine/objects"
	"github.com/gozarr/zarr/internal/errs"
	"github.com/gozarr/zarr/internal/format/grid"
	"github.com/gozarr/zarr/internal/format/jsondoc"
	"github.com/gozarr/zarr/internal/format/keypath"
	"github.com/gozarr/zarr/internal/format/metadata"
	"github.com/gozarr/zarr/internal/sys/keylock"
	"github.com/gozarr/zarr/internal/sys/lru"
	"github.com/gozarr/zarr/internal/sys/quota"
	"github.com/gozarr/zarr/store"
)

// References in Parquet are a folder. Its .zmetadata holds the Zarr v2 documents and a
// record_size. An array's chunks are numbered in C order, and chunk n is row n % record_size of
// the record file ARRAY/refs.K.parq, where K is n / record_size. A record without chunks need not be written.

const (
	maxRecordSize = 1 << 24
	// maxProbedRecords bounds the files that a listing asks for, where the folder itself has no listing.
	maxProbedRecords = 1 << 16
)

// ErrNotParquet reports a folder that holds no references in Parquet.
var ErrNotParquet = errors.New("the folder holds no references in Parquet")

// Parquet is references in that format. A record is loaded when it is first needed, and
// records are kept in up to an eighth of the default memory budget, or one if that is larger.
type Parquet struct {
	folder    store.Store
	size      int64
	documents *table
	// arrays are by their folders.
	arrays map[string]*array

	loading    keylock.Locks
	cache      *lru.Cache[string, *record]
	cacheBytes int
}

// array is the numbering of one array's chunks.
type array struct {
	dir    string
	keys   grid.Keys
	counts []int
	total  int64
	// err says why the array's document is of no use. It spoils no other array.
	err error
}

// OpenParquet reads the .zmetadata at the root of folder. It gives [ErrNotParquet] unless that describes references.
func OpenParquet(ctx context.Context, folder store.Store) (*Parquet, error) {
	data, err := objects.Read(ctx, folder, metadata.ConsolidatedV2, metadata.MaxDocumentBytes)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, ErrNotParquet
	}
	if err != nil {
		return nil, err
	}
	r, err := parseParquet(asText(data))
	if err != nil {
		return nil, errs.In(metadata.ConsolidatedV2, err)
	}
	r.folder = folder
	r.cacheBytes = quota.Budget() / 8
	r.cache = lru.New[string, *record](r.cacheBytes, nil)
	return r, nil
}

// Store returns the hierarchy that the references describe.
func (r *Parquet) Store(targets Targets) *Store { return newStore(r, targets) }

func parseParquet(text string) (*Parquet, error) {
	sections, err := sectionsOf(text, "metadata", "record_size")
	if err != nil && !strings.Contains(text, `"record_size"`) {
		return nil, fmt.Errorf("%w, so %w", err, ErrNotParquet)
	}
	if err != nil {
		return nil, err
	}
	if sections["record_size"] == "" {
		return nil, ErrNotParquet
	}
	size, err := strconv.ParseInt(sections["record_size"], 10, 64)
	if err != nil || size < 1 || sections["metadata"] == "" {
		return nil, damaged(errors.New("it needs metadata, and a record_size above 0"))
	}
	if size > maxRecordSize {
		return nil, fmt.Errorf("the record_size %d is %w of %d", size, errs.ErrLimit, maxRecordSize)
	}
	documents, err := newTable(sections["metadata"])
	if err != nil {
		return nil, err
	}
	if err := documents.sort(); err != nil {
		return nil, err
	}
	r := &Parquet{size: size, documents: documents, arrays: map[string]*array{}}
	for _, document := range documents.rows {
		dir, name := path.Split(document.key)
		switch name {
		case metadata.NodeV3:
			return nil, fmt.Errorf("%w: references in Parquet describe only Zarr v2", errors.ErrUnsupported)
		case metadata.ArrayV2:
			a := &array{dir: strings.TrimSuffix(dir, "/")}
			found, err := documents.reference(document)
			a.err = cmp.Or(err, damaged(errs.In(document.key, a.parse(found.inline))))
			r.arrays[a.dir] = a
		}
	}
	return r, nil
}

// parse reads only the grid, so that an array with an unknown type or codec can still be copied as it is.
func (a *array) parse(document string) error {
	value, err := parseSection(document)
	if err != nil {
		return err
	}
	object, _ := value.(map[string]any)
	shape, shapeErr := jsondoc.Ints(object["shape"])
	chunks, chunksErr := jsondoc.Ints(object["chunks"])
	if err := cmp.Or(shapeErr, chunksErr); err != nil {
		return err
	}
	if len(shape) != len(chunks) || len(shape) > metadata.MaxRank {
		return fmt.Errorf("the shape has %d axes and the chunks have %d", len(shape), len(chunks))
	}
	a.keys = grid.Keys{Separator: '.'}
	if object["dimension_separator"] == "/" {
		a.keys.Separator = '/'
	}
	a.total = 1
	for axis, length := range shape {
		if length < 0 || length > 0 && chunks[axis] < 1 {
			return fmt.Errorf("the shape %v and the chunks %v make no grid", shape, chunks)
		}
		count := 0
		if length > 0 {
			count = (length-1)/chunks[axis] + 1
		}
		a.counts = append(a.counts, count)
		a.total, err = calculate("*", a.total, int64(count))
		if err != nil {
			return err
		}
	}
	return nil
}

// number returns that of the chunk with a key, if there is one.
func (a *array) number(key string) (n int64, ok bool) {
	coords, ok := a.keys.Parse(keypath.Relative(a.dir, key), len(a.counts))
	for axis, at := range coords {
		ok = ok && at < a.counts[axis]
		n = n*int64(a.counts[axis]) + int64(at)
	}
	return n, ok
}

// key is the inverse of number.
func (a *array) key(n int64) string {
	coords := make([]int, len(a.counts))
	for axis, count := range slices.Backward(a.counts) {
		coords[axis] = int(n % int64(count))
		n /= int64(count)
	}
	return a.keys.Key(a.dir, coords)
}

func (a *array) recordKey(number int64) string {
	return keypath.Join(a.dir, "refs."+strconv.FormatInt(number, 10)+".parq")
}

// arrayAbove returns the array in whose folder a key lies, or nil.
func (r *Parquet) arrayAbove(key string) *array {
	for key != "" {
		key = key[:max(strings.LastIndexByte(key, '/'), 0)]
		if a := r.arrays[key]; a != nil {
			return a
		}
	}
	return nil
}

func (r *Parquet) find(ctx context.Context, key string) (reference, bool, error) {
	found, present, err := r.documents.find(ctx, key)
	a := r.arrayAbove(key)
	if present || a == nil || metadata.IsDocument(path.Base(key)) {
		return found, present, err
	}
	if a.err != nil {
		return reference{}, false, a.err
	}
	n, isChunk := a.number(key)
	if !isChunk {
		return reference{}, false, nil
	}
	loaded, err := r.load(ctx, a, n/r.size)
	if err != nil {
		return reference{}, false, err
	}
	found, present = loaded.at(int(n % r.size))
	return found, present, nil
}

// load returns a record of an array. One without a file has no rows.
func (r *Parquet) load(ctx context.Context, a *array, number int64) (*record, error) {
	key := a.recordKey(number)
	if loaded, ok := r.cache.Get(key); ok {
		return loaded, nil
	}
	unlock, err := r.loading.Lock(ctx, key)
	if err != nil {
		return nil, err
	}
	defer unlock()
	if loaded, ok := r.cache.Get(key); ok {
		return loaded, nil
	}
	loaded := &record{}
	data, err := objects.Read(ctx, r.folder, key, recordLimit())
	switch {
	case errors.Is(err, fs.ErrNotExist):
		err = r.checkFolder(ctx)
	case err == nil:
		loaded, err = parseRecord(data, min(r.size, a.total-number*r.size), r.size)
	}
	if err != nil {
		return nil, errs.In(key, err)
	}
	r.cache.Put(key, loaded, min(len(key)+loaded.bytes(), r.cacheBytes))
	return loaded, nil
}

// checkFolder tells a record that was never written from a folder that is gone.
func (r *Parquet) checkFolder(ctx context.Context) error {
	exists, err := objects.Exists(ctx, r.folder, metadata.ConsolidatedV2)
	if err == nil && !exists {
		return fmt.Errorf("the references' folder has %w: its %s is gone", errs.ErrChanged, metadata.ConsolidatedV2)
	}
	return err
}

func (r *Parquet) list(ctx context.Context, dir string, recursive bool, visit func(item) error) error {
	if err := r.documents.list(ctx, dir, recursive, visit); err != nil {
		return err
	}
	prefix := strings.TrimPrefix(dir+"/", "/")
	folders := map[string]bool{}
	visitChunk := func(found item) error {
		below, inside := strings.CutPrefix(found.key, prefix)
		name, _, nested := strings.Cut(below, "/")
		switch {
		case !inside || folders[name]:
			return nil
		case nested && !recursive:
			folders[name] = true
			return visit(item{key: prefix + name, folder: true})
		}
		return visit(found)
	}
	if a := cmp.Or(r.arrays[dir], r.arrayAbove(dir)); a != nil {
		return r.listChunks(ctx, a, visitChunk)
	}
	if !recursive {
		return nil
	}
	return r.documents.list(ctx, dir, true, func(document item) error {
		folder, isArray := strings.CutSuffix(document.key, "/"+metadata.ArrayV2)
		if !isArray {
			return nil
		}
		return r.listChunks(ctx, r.arrays[folder], visitChunk)
	})
}

func (r *Parquet) listChunks(ctx context.Context, a *array, visit func(item) error) error {
	if a.err != nil {
		return a.err
	}
	numbers, err := r.recordsOf(ctx, a)
	if err != nil {
		return err
	}
	for _, number := range numbers {
		loaded, err := r.load(ctx, a, number)
		if err != nil {
			return err
		}
		first := number * r.size
		for i := range min(int64(len(loaded.rows)), a.total-first) {
			found, present := loaded.at(int(i))
			if !present {
				continue
			}
			if err := visit(item{key: a.key(first + i), reference: found}); err != nil {
				return err
			}
		}
	}
	return nil
}

// recordsOf returns the numbers of the records that an array may have.
func (r *Parquet) recordsOf(ctx context.Context, a *array) (numbers []int64, err error) {
	count := (a.total + r.size - 1) / r.size
	for entry, err := range objects.List(ctx, r.folder, a.dir, false) {
		if objects.CannotList(err) && count <= maxProbedRecords {
			numbers = make([]int64, count)
			for i := range numbers {
				numbers[i] = int64(i)
			}
			break
		}
		if err != nil {
			return nil, err
		}
		digits := strings.TrimSuffix(strings.TrimPrefix(path.Base(entry.Key), "refs."), ".parq")
		number, err := strconv.ParseInt(digits, 10, 64)
		if err == nil && number >= 0 && number < count && entry.Key == a.recordKey(number) {
			numbers = append(numbers, number)
		}
	}
	if len(numbers) == 0 && count > 0 {
		return nil, r.checkFolder(ctx)
	}
	slices.Sort(numbers)
	return numbers, nil
}
