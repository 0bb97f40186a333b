package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/codec"
	"github.com/gozarr/zarr/dataset"
	"github.com/gozarr/zarr/internal/hierarchy"
	"github.com/gozarr/zarr/internal/virtual/icestore"
	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/store"
	"github.com/gozarr/zarr/store/location"
)

type copyCommand struct {
	cmd    *cobra.Command
	stores storeFlags
	layout layoutFlags
	pick   pickFlags
	values convertFlags
	jobs   jobFlags
	refer  virtualFlag
	memory int64

	temp, stage                        string
	overwrite, resume, dryRun, verbose bool
	// joinName names the sources of --concat once they are joined.
	concat, joinName string
	// pinned is nil unless a source lies in a repository. It then names every source, each such one by its snapshot.
	pinned []string
	// copied holds each array's layouts, for --verbose.
	copied []copiedArray
	// committed is true once a target in a repository is finished. snapshot is its commit, if it has needed one.
	committed bool
	snapshot  string
}

func newCopyCommand() *cobra.Command {
	c := &copyCommand{}
	c.cmd = &cobra.Command{
		Use:   "copy SRC... DST",
		Short: "Copy, convert and rechunk an array or a hierarchy",
		Long: `Copy, convert and rechunk an array or a hierarchy.

SRC is any location, and so may be a NetCDF, HDF5 or TIFF file. DST is a new array
or group, a zip, or a local .npy file. A local DST named .tif is an OME-TIFF of an
array or of an image's first level, and one named .ozx is a zipped OME-Zarr.
What no flag changes stays as it is, and files that are no nodes are copied too.

Layout:
  Named extents apply to every array that has such an axis, but leave a group's
  coordinates whole, up to 16 MiB. Plain ones apply to every array of that rank.
  Shards that are not mentioned stay if the new chunks divide them, and otherwise go.
  An image's levels get no larger chunks and shards than they need. --compressor
  replaces compressors and checksums, and filters stay. The default format is that
  of the group that DST lies in, or else of SRC.

  Chunks whose layout stays are checked and keep their bytes; those of a codec that
  gozarr lacks are copied unchecked. Where chunks change, zstd takes the place of a
  lossy codec, and of one that cannot encode the new chunks.

Memory:
  Values move in blocks within --max-memory. Between very different layouts they pass
  through --temp, which needs room for them under LZ4. Its reads grow with the square
  of data over memory, so give much memory where it is remote. The process takes
  up to 80 MiB more, and strings of very uneven length can exceed the budget.

Joining:
  With --concat, the sources are checked and joined in the order of that axis's
  coordinate. A quoted pattern such as 'daily/*.nc' is expanded, in buckets too,
  with 2.nc before 10.nc. What --vars and --drop leave out is not checked.
  If Zarr sources store an array alike and each begins on a chunk boundary, its chunks
  move as they are stored. --keep-codecs asks the same for files of other formats.

Converting values:
  --decode, --dtype and --keepbits change data variables only, drop their filters,
  and leave dates and durations as they are. What is missing stays missing, no other
  value becomes so, and attributes are made true of DST.

  --decode makes packed values float64, keeps those outside a valid range, and
  restates that range. Without it, --dtype converts the stored numbers and their
  packing stays. A float is rounded to the nearest of a float type. Any other value
  must fit exactly, unless --keepbits asks for rounding; --dry-run reads no values,
  so it does not see one that does not. --keepbits rounds to the nearest, ties to
  even, but leaves a value that would become missing or invalid.

Overwriting:
  --overwrite first decodes the whole source, so that damage there does not cost a
  sound DST. With --slurm or --stage prepare, this one process does that; to spare
  it, remove DST first. Then the old metadata and chunks go. Other files stay and
  are named, unless SRC has one of the same name.

Resuming:
  DST gets its metadata last, so that nobody opens an unfinished copy. One that was
  stopped is taken up by the same command with --resume, which refuses a source that
  has changed, or was restored or staged anew. If the copy had finished, --resume
  compares DST with SRC. A zip, a .npy file or a TIFF is written in one piece.

Slurm:
  Workers run this same gozarr file in this folder, whatever --chdir says. A task is
  requeued three times after a signal, and once after another failure. N is bounded by
  MaxArraySize. --array and --wrap are refused. With --clusters, all jobs go to the
  cluster that takes the first. SBATCH_ variables apply, except SBATCH_ARRAY_INX and
  SBATCH_WAIT; those of squeue, scancel and sacct do not. If Slurm forgets a job before
  its end is seen and has no accounting, the command fails and says so. An argument with
  a secret reaches the workers in the job's environment, even with --export=NONE.

Icechunk:
  In a repository the copy is one commit, however many parts share it. DST is then
  in Zarr v3, and other files are named and left out. SRC may be DST itself, to
  rechunk it with --overwrite. Without --resume, a stopped copy is begun again.`,
		Example: `  gozarr copy maps.zarr series.zarr --chunks time=-1,lat=16,lon=16 --max-memory 256MiB
  gozarr copy 'daily/*.nc' all.zarr --concat time
  gozarr copy 'daily/*.nc' repo --concat time --virtual
  gozarr copy old.zarr s3://bucket/new.zarr --zarr-format 3 --shards time=240
  gozarr copy maps.zarr series.zarr --chunks time=-1,lat=16,lon=16 --slurm 32 --slurm-option=--time=2:00:00
  gozarr copy world.zarr europe.zarr --vars t2m --where time=2020-03,lat=35..60,lon=-10..30
  gozarr copy packed.nc small.zarr --decode --dtype float32 --keepbits 9
  gozarr copy cells.zarr/1 cells.ome.tif --select t=0
  gozarr copy run.zarr/t2m t2m.npy`,
		Args: needSources,
		RunE: func(_ *cobra.Command, args []string) error { return c.run(args[:len(args)-1], args[len(args)-1]) },
	}
	flags := c.cmd.Flags()
	c.layout.add(c.cmd)
	flags.BoolVar(&c.layout.keepCodecs, "keep-codecs", false, "keep the codecs of a NetCDF, HDF5 or TIFF file, so that its chunks move as they are stored")
	addSize(c.cmd, &c.memory, "max-memory", "most memory for values and codecs (default 1GiB, less under a memory limit)")
	flags.StringVar(&c.concat, "concat", "", "join the sources along the axis with this `NAME`")
	offer(c.cmd, "concat")
	flags.StringVar(&c.temp, "temp", "", "`LOCATION` for values on their way between very different layouts (default: inside DST)")
	flags.BoolVar(&c.overwrite, "overwrite", false, "replace an array, a group, an unfinished copy, a .npy file or a TIFF")
	flags.BoolVar(&c.resume, "resume", false, "take up a copy that was stopped, or begin one")
	flags.BoolVar(&c.dryRun, "dry-run", false, "check all but the values, print the plan and its cost, and change nothing")
	flags.BoolVarP(&c.verbose, "verbose", "v", false, "once the target is finished, print a line for each array and the time taken")
	c.pick.add(c.cmd)
	c.values.add(c.cmd)
	c.refer.add(c.cmd)
	c.jobs.add(c.cmd)
	addChoice(c.cmd, &c.stage, "stage", "do one stage; all parts of each must end before the next begins",
		string(dataset.StagePrepare), string(dataset.StageSpread), string(dataset.StageWrite), string(dataset.StageFinish))
	c.stores.addWriting(c.cmd)
	return c.cmd
}

func (c *copyCommand) run(sources []string, dst string) error {
	switch {
	case len(sources) > 1 && c.concat == "":
		return usagef("several sources need --concat and the axis to join them along")
	case strings.EqualFold(filepath.Ext(dst), ".npz"):
		return advise(fmt.Errorf("%s: NumPy's .npz cannot be written: %w", dst, errors.ErrUnsupported), "Copy each array to a .npy file, or all of them to a .zip.")
	}
	if err := cmp.Or(c.checkSharing(), c.pick.check(), c.values.check(), c.refer.check(c.cmd)); err != nil {
		return err
	}
	began := time.Now()
	err := c.copy(sources, dst)
	if err == nil && c.verbose && c.copied != nil {
		err = printCopied(c.cmd, c.copied, time.Since(began))
	}
	if err != nil {
		return err
	}
	return c.refer.report(c.cmd, c.verbose || c.dryRun)
}

func (c *copyCommand) copy(sources []string, dst string) error {
	ctx := c.cmd.Context()
	return c.withTemp(func(opts ...dataset.Option) error {
		if c.concat != "" {
			return c.copyJoined(sources, dst, opts)
		}
		return c.stores.read(ctx, sources[0], withNode(ctx, func(from *location.Location, source zarr.Node) error {
			return c.stores.write(ctx, dst, func(to *location.Location) error {
				return adviseOnBudget(c.copyTo(to, from, source, opts))
			})
		}, allowOpaque))
	})
}

func (c *copyCommand) withTemp(use func(...dataset.Option) error) error {
	if c.temp == "" {
		return use()
	}
	return c.stores.read(c.cmd.Context(), c.temp, func(at *location.Location) error {
		if _, err := at.FindFile(c.cmd.Context()); err != nil { // it may lie in a repository
			return err
		}
		temp, writable := at.Store.(store.Writer)
		if !writable || at.Path != "" {
			return usagef("--temp must be a folder or a prefix that can be written, outside any hierarchy or repository")
		}
		return use(dataset.Temp(temp))
	})
}

// checkEnds refuses what the source and the target do not allow.
func (c *copyCommand) checkEnds(to, from *location.Location, source zarr.Node) error {
	traits := store.TraitsOf(to.Store)
	_, isGroup := source.(*zarr.Group)
	switch {
	case from.Contains(to):
		return advise(fmt.Errorf("the target %s is, or lies inside, the source %s", to, from), "Choose a target outside it.")
	case to.Contains(from):
		return advise(fmt.Errorf("the source %s lies inside the target %s", from, to), "Choose another target.")
	case c.overwrite && hasMovedUnder(to, from):
		return advise(fmt.Errorf("%s: %w", to, icestore.ErrOvertaken), conflictAdvice)
	case traits.OneStep && c.isShared() && !inRepository(to), traits.FixedLayout && c.resume:
		return usagef("%s is written in one piece, so its copy cannot be resumed or shared among parts", to)
	case inRepository(to) && c.layout.format == 2:
		return fmt.Errorf("%s: %w", to, hierarchy.ErrOnlyV3)
	case traits.FixedLayout && c.layout.isGiven():
		return usagef("%s has no chunks, shards, compressor or Zarr format", to)
	case traits.FixedLayout && isGroup && !holdsImage(to):
		_, err := openArray(c.cmd.Context(), from)
		return err
	}
	t := target{to, c.overwrite && c.concat == "", c.refer.wanted} // a join has checked its sources
	return cmp.Or(t.checkHoldsReferences(), t.checkSpares(c.cmd.Context(), from))
}

func (c *copyCommand) copyTo(to, from *location.Location, source zarr.Node, opts []dataset.Option) error {
	ctx := c.cmd.Context()
	if err := c.checkEnds(to, from, source); err != nil {
		return err
	}
	if err := c.checkOZX(to, source); err != nil {
		return err
	}
	if inRepository(to) {
		c.layout.format = 3
	}
	picked, err := c.pick.rankedArrays(ctx, source, &c.layout)
	if err != nil {
		return err
	}
	relayout, plain, err := c.layout.forCopy(ctx, source, picked)
	if err != nil {
		return err
	}
	opts = slices.Concat(opts, c.pick.options(), c.values.options(), c.refer.options())
	kind := copyKind{"copying", dataset.PlanCopy, dataset.Copy, copyStages, c.explain}
	err = c.copyWith(kind, to, from, source, relayout, opts)
	if plain == nil || !errors.Is(err, dataset.ErrMismatch) {
		return err
	}
	// The first release may have begun this copy.
	again := c.copyWith(kind, to, from, source, plain, opts)
	if errors.Is(again, dataset.ErrMismatch) {
		return err
	}
	return again
}

// checkOZX holds a target named .ozx to what that promises: one OME-Zarr hierarchy, with its zarr.json at the root.
func (c *copyCommand) checkOZX(to *location.Location, source zarr.Node) error {
	if to.Path != "" || !store.TraitsOf(to.Store).OneStep || !strings.EqualFold(filepath.Ext(strings.TrimRight(to.String(), "/")), ".ozx") {
		return nil
	}
	members, err := membersOf(c.cmd.Context(), source)
	switch {
	case err != nil:
		return err
	case c.layout.format == 2:
		return usagef("%s: a .ozx file holds Zarr v3; for v2, name a .zip", to)
	case !meaningOf(members).IsOME():
		return advise(fmt.Errorf("%s: a .ozx file holds OME-Zarr, and the source is no group of OME-Zarr 0.4 or later", to), "Name a .zip instead.")
	}
	c.layout.format = 3
	return nil
}

// sourceName is the same however the source was spelled, as far as that can be told.
// That of a branch changes as the branch moves, so that no copy mixes two snapshots.
func sourceName(at *location.Location) string {
	if version, ok := at.Version(); ok {
		return version.Repository + "@snapshot:" + version.Snapshot + "/" + at.Path
	}
	name := at.String()
	if u, err := url.Parse(name); err == nil && u.Scheme == "file" && store.TraitsOf(at.Store).FixedLayout {
		name = u.Path
	}
	if strings.Contains(name, "://") {
		return strings.TrimRight(name, "/")
	}
	if absolute, err := filepath.Abs(name); err == nil {
		name = absolute
	}
	if resolved, err := filepath.EvalSymlinks(name); err == nil {
		name = resolved
	}
	// The chunks of such a file cannot be listed, so its time tells a change.
	if info, err := os.Stat(name); err == nil && store.TraitsOf(at.Store).FixedLayout {
		return fmt.Sprint(name, " ", info.ModTime().Unix())
	}
	return name
}

func adviseOnBudget(err error) error {
	if e, ok := errors.AsType[*dataset.BudgetError](err); ok {
		unit, name := 1<<20, "MiB"
		if e.Least < unit {
			unit, name = 1<<10, "KiB"
		}
		return advise(err, "Give --max-memory %d%s or more.", (e.Least+unit-1)/unit, name)
	}
	return err
}

// isUnknownCodec reports whether an array's metadata has a codec that cannot be used.
func isUnknownCodec(err error) bool {
	_, inDocument := errors.AsType[*zarr.MetadataError](err)
	return inDocument && errors.Is(err, codec.ErrUnsupported)
}

// explain says what to do about a copy that failed.
func (c *copyCommand) explain(err error, to *location.Location, resumable bool) error {
	switch named := fmt.Errorf("%s: %w", to, err); {
	case errors.Is(err, zarr.ErrBusy):
		return named
	case errors.Is(err, icestore.ErrOvertaken):
		return advise(named, conflictAdvice)
	case errors.Is(err, dataset.ErrMismatch) && c.pinned != nil:
		return advise(named, "Repeat the command that began it, or start again with --overwrite. If the source's branch has moved since,\n"+
			"name the snapshot that it had, as REPO@ID: 'gozarr repo log' lists them.")
	case errors.Is(err, dataset.ErrMismatch):
		return advise(named, "Repeat the command that began it, or start again with --overwrite.")
	case errors.Is(err, dataset.ErrUnfinished) && errors.Is(err, fs.ErrExist):
		return advise(named, "Take it up with --resume, or start again with --overwrite.")
	case errors.Is(err, fs.ErrExist) && !c.overwrite:
		return advise(named, "Choose another target, or replace an array, a group, a .npy file or a TIFF with --overwrite.")
	case errors.Is(err, nd.ErrType) && !c.values.IsZero() && resumable:
		return advise(err, "Choose another --dtype, or --drop that variable. Add --overwrite to replace the unfinished copy.")
	case errors.Is(err, nd.ErrType) && !c.values.IsZero():
		return advise(err, "Choose another --dtype, or --drop that variable.")
	case isUnknownCodec(err) && !resumable && c.cmd.Flags().Lookup("drop") != nil:
		return advise(err, "A copy of its group can leave the array out, with --drop.")
	case resumable:
		return advise(err, "What is done is kept: add --resume to the same command to do the rest.")
	}
	return err
}
