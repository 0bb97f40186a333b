package sweep

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gozarr/zarr/internal/engine/objects"
	"github.com/gozarr/zarr/internal/errs"
	"github.com/gozarr/zarr/internal/format/jsondoc"
	"github.com/gozarr/zarr/internal/format/keypath"
	"github.com/gozarr/zarr/internal/hierarchy"
	"github.com/gozarr/zarr/internal/sys/sched"
	"github.com/gozarr/zarr/store"
)

// MaxLogBytes is how much of the end of a failed cell's log is kept.
const MaxLogBytes = 64 << 10

const (
	// failuresName is the folder of the records. It lies beside the results, and so behind the
	// same permissions. In the sweep's group, zarr-python would warn of it.
	failuresName   = hierarchy.FailuresFolder
	failureVersion = 1
	// maxFailureBytes allows for a message and a log in which each byte needs an escape.
	maxFailureBytes = 16 * MaxLogBytes
)

// Reason is a kind of failure. A later release may store others.
type Reason string

// The reasons for which a cell fails.
const (
	ReasonExit    Reason = "exit"    // a program's exit status was not 0
	ReasonSignal  Reason = "signal"  // a signal ended a program
	ReasonTimeout Reason = "timeout" // the time was up
	ReasonOutput  Reason = "output"  // the result could not be parsed or encoded
	ReasonPanic   Reason = "panic"   // the function panicked
	ReasonError   Reason = "error"   // any other error
)

// CellError says why a cell has failed. The function of a [Run] may return one, to have its details kept.
type CellError struct {
	Reason  Reason `json:"reason"`
	Message string `json:"message"`
	// ExitStatus and Signal, a name such as "SIGKILL", say how a program has ended.
	ExitStatus int    `json:"exit_status,omitempty"`
	Signal     string `json:"signal,omitempty"`
	// Log is the end of the log, and LogCut the number of bytes that came before.
	// When it is stored, U+FFFD takes the place of bytes that are not UTF-8.
	Log    string `json:"log,omitempty"`
	LogCut int    `json:"log_cut,omitempty"`
}

// Error returns the message.
func (e *CellError) Error() string { return e.Message }

// FailureRecord is what [KeepFailures] has stored for a cell.
type FailureRecord struct {
	Cell `json:"-"`
	// Cause is that of the last attempt.
	Cause CellError `json:"cause"`
	// Attempts counts those of the last run that tried the cell, and Time is when they ended.
	Attempts int       `json:"attempts"`
	Time     time.Time `json:"time"`
}

// failureFile is the stored form of a record. Its name gives the cell.
type failureFile struct {
	Version int `json:"version"`
	FailureRecord
}

// Failures yields in C order the record of each cell that has one and is still missing.
// It yields none if the store cannot list.
//
// A record that cannot be read comes as its Cell with an [ErrFormat], and the caller
// may go on. Any other error is the last.
func (a *Array[T]) Failures(ctx context.Context) iter.Seq2[FailureRecord, error] {
	const readAhead = 64
	return func(yield func(FailureRecord, error) bool) {
		log := a.failureLog()
		cells, err := log.list(ctx)
		var done []int
		if err == nil {
			done, err = a.done(ctx, cells)
		}
		if err != nil {
			yield(FailureRecord{}, err)
			return
		}
		cells = slices.DeleteFunc(cells, func(cell int) bool { return containsSorted(done, cell) })
		for some := range slices.Chunk(cells, readAhead) {
			records, faults := make([]FailureRecord, len(some)), make([]error, len(some))
			err := sched.Each(ctx, store.TraitsOf(log.store).Reads, len(some), func(i int) error {
				records[i], faults[i] = log.read(ctx, some[i])
				if errors.Is(faults[i], ErrFormat) {
					return nil
				}
				return unlessAbsent(faults[i])
			})
			if err != nil {
				yield(FailureRecord{}, err)
				return
			}
			for i, record := range records {
				if !errors.Is(faults[i], fs.ErrNotExist) && !yield(record, faults[i]) {
					return
				}
			}
		}
	}
}

func containsSorted(cells []int, cell int) bool {
	_, found := slices.BinarySearch(cells, cell)
	return found
}

// failureLog is a folder with a file for each failed cell of a table. The names
// have the stored index, which unlike the linear one lasts as the sweep grows.
type failureLog struct {
	table *table
	store store.Store
	dir   string
}

// lasting returns the table that outlives the process.
func (a *Array[T]) lasting() *table {
	if a.saved != nil {
		return a.saved.table
	}
	return a.table
}

func (a *Array[T]) failureLog() failureLog {
	t := a.lasting()
	if t.files != nil {
		return failureLog{t, t.files.store, keypath.Join(t.files.dir, failuresName)}
	}
	return failureLog{t, t.values.Store(), keypath.Join(t.values.Path(), failuresName)}
}

// key ends in a name such as cell-0-3.json.
func (l failureLog) key(cell int) string {
	name := "cell"
	for axis, position := range l.table.cell(cell).Index {
		name += "-" + strconv.Itoa(l.table.storedPosition(axis, position))
	}
	return keypath.Join(l.dir, name+".json")
}

// list returns the table's cells that have a record, sorted.
func (l failureLog) list(ctx context.Context) (cells []int, _ error) {
	var shown []map[string]int // for each axis, the position of each stored one
	for entry, err := range objects.List(ctx, l.store, l.dir, false) {
		if objects.CannotList(err) {
			return nil, nil
		} else if err != nil && entry.Link == "" {
			return nil, err
		}
		if shown == nil {
			shown = l.positionsByName()
		}
		cell, parts := 0, strings.Split(strings.TrimSuffix(path.Base(entry.Key), ".json"), "-")[1:]
		for axis := range min(len(parts), len(shown)) {
			cell += shown[axis][parts[axis]] * l.table.strides[axis]
		}
		if err == nil && !entry.Folder && cell < l.table.size && l.key(cell) == entry.Key {
			cells = append(cells, cell)
		}
	}
	return sortedSet(cells), nil
}

func (l failureLog) positionsByName() []map[string]int {
	positions := make([]map[string]int, len(l.table.shape))
	for axis, extent := range l.table.shape {
		positions[axis] = make(map[string]int, extent)
		for position := range extent {
			positions[axis][strconv.Itoa(l.table.storedPosition(axis, position))] = position
		}
	}
	return positions
}

func (l failureLog) read(ctx context.Context, cell int) (record FailureRecord, _ error) {
	key := l.key(cell)
	data, err := objects.Read(ctx, l.store, key, maxFailureBytes)
	if err != nil && !errors.Is(err, errs.ErrLimit) && !errors.Is(err, fs.ErrPermission) {
		return FailureRecord{}, errs.In(key, err)
	}
	if err == nil {
		record, err = parseFailure(data)
	}
	record.Cell = l.table.cell(cell)
	if err != nil {
		return record, fmt.Errorf("%w: %s: %w", ErrFormat, key, err)
	}
	return record, nil
}

func parseFailure(data []byte) (FailureRecord, error) {
	var file failureFile
	err := json.Unmarshal(data, &file)
	if file.Version != failureVersion && (err == nil || file.Version != 0) {
		err = fmt.Errorf("it has version %d, and this release reads version %d", file.Version, failureVersion)
	}
	if err != nil {
		return FailureRecord{}, err
	}
	return file.FailureRecord, nil
}

func (l failureLog) write(ctx context.Context, failure Failure) error {
	w, err := objects.Writer(l.store)
	if err != nil {
		return err
	}
	record := FailureRecord{Cause: causeOf(failure.Err), Attempts: failure.Attempts, Time: time.Now().UTC().Truncate(time.Second)}
	data, err := json.Marshal(failureFile{failureVersion, record})
	if err == nil {
		// This form is ASCII, so the file is safe to print.
		data, err = jsondoc.Format(json.RawMessage(data), "  ")
	}
	if err != nil {
		return err
	}
	key := l.key(failure.Linear)
	return errs.In(key, w.Put(ctx, key, append(data, '\n'), store.Condition{}))
}

// causeOf returns what is kept of an error.
func causeOf(err error) CellError {
	cause := CellError{Reason: ReasonError}
	if given, ok := errors.AsType[*CellError](err); ok {
		cause = *given
	}
	message, cut := err.Error(), max(len(cause.Log)-MaxLogBytes, 0)
	cause.Message = message[:min(len(message), MaxLogBytes)]
	cause.Log, cause.LogCut = cause.Log[cut:], cause.LogCut+cut
	return cause
}

func (l failureLog) remove(ctx context.Context, cells []int) error {
	if len(cells) == 0 {
		return nil
	}
	w, err := objects.Writer(l.store)
	if err != nil {
		return err
	}
	keys := make([]string, len(cells))
	for i, cell := range cells {
		keys[i] = l.key(cell)
	}
	return objects.DeleteAll(ctx, w, keys)
}
