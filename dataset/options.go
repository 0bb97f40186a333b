// Package dataset runs jobs on whole arrays and hierarchies: it copies,
// rechunks, converts, appends, verifies and compares them in bounded memory.
package dataset

import (
	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/store"
)

// Option changes how a job works. One that does not apply to the job is ignored.
type Option func(*settings)

type settings struct {
	// memory is 0 unless it was given.
	memory   int
	progress func(done, total int64)

	format     int
	layout     func(path string, spec *zarr.Spec) error
	temp       store.Writer
	sourceName string

	overwrite, resume, dryRun, storedOnly bool
	// verbatim gives the target the source's own spellings and fill value. A
	// record holds only a hash of the target's metadata, which may be of that form.
	verbatim bool
	// parts is 0 unless the job is shared.
	part, parts int
	stage       Stage
}

// defaultMemory is the budget of a job that is given none.
const defaultMemory = 1 << 30

func newSettings(opts []Option) *settings {
	s := &settings{progress: func(int64, int64) {}}
	for _, opt := range opts {
		opt(s)
	}
	return s
}

// MaxMemory bounds the bytes that a job holds at once. Without it the bound is
// 1 GiB, or more if a chunk or shard needs more.
func MaxMemory(bytes int) Option { return func(s *settings) { s.memory = bytes } }

// Progress has report called as a job advances, one call at a time, with the
// bytes of values that are done and the bytes in all.
func Progress(report func(done, total int64)) Option {
	return func(s *settings) { s.progress = report }
}

// Format makes a copy in Zarr v2 or v3. The default is the format of the group
// that the target lies in, or else of the source.
func Format(version int) Option { return func(s *settings) { s.format = version } }

// Layout lets change edit the spec of each array of a copy, all but its shape
// and type. The path is relative to the source.
func Layout(change func(path string, spec *zarr.Spec) error) Option {
	return func(s *settings) { s.layout = change }
}

// Temp gives the store for values on their way between very different layouts.
// It must be able to list. The default is a hidden folder in the target of
// [Copy], and the system's temporary folder for [CopyValues].
func Temp(st store.Writer) Option { return func(s *settings) { s.temp = st } }

// Overwrite lets a copy replace a node or an unfinished copy. It removes only
// metadata, chunks and the records of unfinished jobs. See also [Append] and [Migrate].
func Overwrite() Option { return func(s *settings) { s.overwrite = true } }

// Resume lets a copy take up one that was stopped, and do only what is left. If
// that one had finished, the target is compared with the source instead.
func Resume() Option { return func(s *settings) { s.resume = true } }

// SourceName gives the source a name, such as its URL, which a resumed copy and
// every part must repeat. Without it a source is known only by its metadata, the
// sizes of its chunks and a sample of their bytes.
func SourceName(name string) Option { return func(s *settings) { s.sourceName = name } }

// Part does only share k, counted from 0, of n, and implies [Resume]. Parts may
// run on any machines and in any order; the last to end finishes the target.
func Part(k, n int) Option { return func(s *settings) { s.part, s.parts = k, n } }

// Stage is one step of a copy.
type Stage string

// The stages, in order. Only the middle two are shared among parts.
const (
	// StagePrepare checks the target, clears it if asked, and records the plan.
	StagePrepare Stage = "prepare"
	// StageSpread moves values to the temporary store, if the plan has one.
	StageSpread Stage = "spread"
	// StageWrite stores the target's chunks.
	StageWrite Stage = "write"
	// StageFinish stores the target's metadata and removes what was temporary.
	StageFinish Stage = "finish"
)

// Only does one stage of a copy, which all parts must end before any begins the
// next. Parts then share one pass over the source, where each would otherwise
// read all that its own chunks need. The stages after the first imply [Resume].
func Only(stage Stage) Option { return func(s *settings) { s.stage = stage } }

// DryRun makes [Migrate], [Append] and [CopyValues] check everything and change nothing.
// For a copy, see [PlanCopy].
func DryRun() Option { return func(s *settings) { s.dryRun = true } }

// StoredOnly makes [Verify] take a time that depends only on what is stored, as a
// vast and sparse array needs. There is no digest, and absent objects are only counted.
func StoredOnly() Option { return func(s *settings) { s.storedOnly = true } }
