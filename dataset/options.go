package dataset

import (
	"fmt"
	"io/fs"
	"log/slog"
	"slices"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/dataset/internal/job"
	"github.com/gozarr/zarr/internal/format/metadata"
	"github.com/gozarr/zarr/store"
)

// Option changes how a job works. Each job names those that it takes, and
// refuses any other with [io/fs.ErrInvalid].
type Option struct {
	name  string
	apply func(*job.Settings)
}

// settingsOf applies some options, which must be among those that a job takes.
func settingsOf(jobName string, opts []Option, takes ...string) (s job.Settings, err error) {
	s.Warn = func(message string) { slog.Warn("zarr: " + message) }
	for _, opt := range opts {
		if !slices.Contains(takes, opt.name) {
			return s, fmt.Errorf("%w: the option %s does not apply to %s", fs.ErrInvalid, opt.name, jobName)
		}
		opt.apply(&s)
	}
	return s, nil
}

// MaxMemory bounds the bytes that a job holds at once, those of its codecs included.
// One codec always runs, even if it alone needs more. The default is 1 GiB, less under
// a limit on the process's memory, and more if a chunk or shard needs more.
func MaxMemory(bytes int) Option {
	return Option{"MaxMemory", func(s *job.Settings) { s.Memory = bytes }}
}

// Progress has report called as a job advances, one call at a time, with the
// bytes of values that are done and the bytes in all.
func Progress(report func(done, total int64)) Option {
	return Option{"Progress", func(s *job.Settings) { s.Progress = report }}
}

// Warn has report called, one call at a time, with a sentence for each thing that
// a job cannot keep, or has to wait for. Without it these go to [log/slog].
func Warn(report func(message string)) Option {
	return Option{"Warn", func(s *job.Settings) {
		if report != nil {
			s.Warn = report
		}
	}}
}

// Format makes a copy in Zarr v2 or v3. The default is the format of the group
// that the target lies in, or else of the source.
func Format(version int) Option {
	return Option{"Format", func(s *job.Settings) { s.Format = version }}
}

// Layout lets change edit the spec of each array of a copy, all but its shape
// and type. The path is relative to the source.
func Layout(change func(path string, spec *zarr.Spec) error) Option {
	convert := func(path string, spec *metadata.Spec) error { return change(path, (*zarr.Spec)(spec)) }
	if change == nil {
		convert = nil
	}
	return Option{"Layout", func(s *job.Settings) { s.Layout = convert }}
}

// Temp gives the store for values on their way between very different layouts.
// It must be able to list. The default is a hidden folder in the target of
// [Copy], and the system's temporary folder for [CopyValues].
func Temp(st store.Writer) Option {
	return Option{"Temp", func(s *job.Settings) { s.Temp = st }}
}

// Overwrite lets a copy replace a node or an unfinished copy. It removes only
// metadata, chunks and the records of unfinished jobs, and replaces the side files that the source has too.
// It first decodes the whole source, in [StagePrepare] too, so that damage there does not cost a sound target.
// It fails with [io/fs.ErrExist] if another file, or an Icechunk repository, is in the way. See also [Append] and [Migrate].
func Overwrite() Option {
	return Option{"Overwrite", func(s *job.Settings) { s.Overwrite = true }}
}

// Resume lets a copy take up one that was stopped, and do only what is left. If
// that one had finished, the target is compared with the source instead.
func Resume() Option {
	return Option{"Resume", func(s *job.Settings) { s.Resume = true }}
}

// SourceName gives the source a name, such as its URL, which a resumed copy and
// every part must repeat. Without it a source is known only by its metadata and
// the sizes and versions of its chunks.
func SourceName(name string) Option {
	return Option{"SourceName", func(s *job.Settings) { s.SourceName = name }}
}

// Part does only share k, counted from 0, of n, and implies [Resume]. Parts may
// run on any machines and in any order; the last to end finishes the target.
// A part never waits for another. While it runs, it keeps out a second run of itself and every other job.
func Part(k, n int) Option {
	return Option{"Part", func(s *job.Settings) { s.Part, s.Parts = k, n }}
}

// Stage is one step of a copy.
type Stage string

// The stages, in order. Only the middle two are shared among parts.
const (
	// StagePrepare checks the target, clears it if asked, and records the plan.
	StagePrepare Stage = job.StagePrepare
	// StageSpread moves values to the temporary store, if the plan has one.
	StageSpread Stage = job.StageSpread
	// StageWrite stores the target's chunks.
	StageWrite Stage = job.StageWrite
	// StageFinish stores the target's metadata and removes what was temporary.
	StageFinish Stage = job.StageFinish
)

// Only does one stage of a copy, which all parts must end before any begins the
// next. Parts then share one pass over the source, where each would otherwise
// read all that its own chunks need. The stages after the first imply [Resume].
func Only(stage Stage) Option {
	return Option{"Only", func(s *job.Settings) { s.Stage = string(stage) }}
}

// DryRun makes [Migrate], [Append], [CopyValues], [Remove], [Move] and [Resize] check
// everything and change nothing. For a copy or a pyramid, see [PlanCopy] and [PlanPyramid].
func DryRun() Option {
	return Option{"DryRun", func(s *job.Settings) { s.DryRun = true }}
}

// StoredOnly makes [Verify] take a time that depends only on what is stored, as a
// vast and sparse array needs. There is no digest, and absent objects are only counted.
func StoredOnly() Option {
	return Option{"StoredOnly", func(s *job.Settings) { s.StoredOnly = true }}
}
