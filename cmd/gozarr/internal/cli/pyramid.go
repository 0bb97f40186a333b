package cli

import (
	"cmp"
	"errors"
	"io/fs"
	"math"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/cmd/gozarr/internal/layout"
	"github.com/gozarr/zarr/dataset"
	"github.com/gozarr/zarr/internal/format/ome"
	"github.com/gozarr/zarr/store"
	"github.com/gozarr/zarr/store/location"
)

// pyramidCommand shares with a copy the flags that say how a job runs.
type pyramidCommand struct {
	copyCommand
	axes                  []string
	scale                 []float64
	unit, method, version string
	levels                int
}

func newPyramidCommand() *cobra.Command {
	c := &pyramidCommand{}
	c.cmd = &cobra.Command{
		Use:   "pyramid SRC... DST",
		Short: "Make an OME-Zarr image with all its levels",
		Long: `Make an OME-Zarr image with all its levels.

SRC is an array, a TIFF, or an OME-Zarr image or plate, whose labels get as many levels
by their mode. Pixel sizes, units, channels, attributes and other files carry over.
--axes and --scale follow the order of SRC. DST has its axes in the order t, c, z, y, x,
which --chunks and --shards follow, and a TIFF's samples become c.

Several TIFFs of one shape, or a quoted pattern such as 'planes/*.tif', are stacked along
a new first axis, which --axes must name. Their names must differ in one number, which
gives their order and goes in equal steps.

A DST of the form IMAGE/labels/NAME adds a mask to an image. It gets as many levels, by
their mode, and the image's pixel sizes if it has the same shape.

A level halves y and x of the one before, and z too if z's spacing there is less than
twice y's. An odd length rounds up, and the last block is reduced over the elements that
it has. An integer mean rounds half to even. The mode is the least of the commonest
values, and nearest takes a block's first. A mean leaves out what SRC declares missing,
and any other NaN spreads. Levels are made from exact values, even under a lossy codec.

Chunks are 512x512 in shards of 2048x2048. In a volume, whose z is halved from the start
and has 32 planes or more, they are 64x64x64 in shards of 64x256x256. With only --chunks
there are no shards. No chunk or shard is larger than its level needs.

DST gets its metadata last, so that nobody opens an unfinished image. One that was
stopped is taken up by the same command with --resume. Until then, the temporary store
holds every level but the first. It holds the first too if the strips or planes of SRC
are too large for --max-memory, which --dry-run shows.

Parts must share the temporary store. Each makes what it can of every level, and whoever
finishes makes the rest. Each repeat of --stage write shares out another level, and
--slurm repeats it for large images.`,
		Example: `  gozarr pyramid cells.ome.tif cells.zarr
  gozarr pyramid stack.npy stack.zarr --axes z,y,x --scale 2,0.5,0.5 --unit micrometer
  gozarr pyramid 'planes/*.tif' stack.zarr --axes z,y,x
  gozarr pyramid mask.tif cells.zarr/labels/nuclei
  gozarr pyramid brain.tif s3://bucket/brain.zarr --chunks 128,128,128 --slurm 32`,
		Args: needSources,
		RunE: func(_ *cobra.Command, args []string) error { return c.run(args[:len(args)-1], args[len(args)-1]) },
	}
	flags := c.cmd.Flags()
	addFlag(c.cmd, &c.axes, "axes", "NAMES", "which of t, c, z, y and x each axis of SRC is (default: what SRC says)", parseImageAxes)
	addFlag(c.cmd, &c.scale, "scale", "NUMBERS", "the spacing of each axis of SRC (default: what SRC says, or 1)", parseSpacings)
	addFlag(c.cmd, &c.unit, "unit", "NAME", "the unit of z, y and x, to which lengths in SRC are converted", parseLengthUnit)
	addFlag(c.cmd, &c.levels, "levels", "N", "the number of levels, the first included (default: until y and x are at most 256)", parseCount)
	addChoice(c.cmd, &c.method, "method", "how a block is reduced (default: mode for labels and palettes, else mean)",
		string(dataset.Mean), string(dataset.Mode), string(dataset.Nearest))
	addChoice(c.cmd, &c.version, "ome", "version of OME-Zarr; 0.4 is Zarr v2, without shards (default 0.5)", ome.V04, ome.V05)
	offer(c.cmd, "axes", "y,x", "z,y,x", "c,y,x", "t,c,z,y,x")
	offer(c.cmd, "scale")
	offer(c.cmd, "unit", "nanometer", "micrometer", "millimeter")
	offer(c.cmd, "levels")
	c.layout.add(c.cmd)
	addSize(c.cmd, &c.memory, "max-memory", "most memory for values and codecs (default 64MiB a processor, from 128MiB to 1GiB)")
	flags.StringVar(&c.temp, "temp", "", "`LOCATION` for values on their way to the next level, which parts must share (default: inside DST)")
	flags.BoolVar(&c.overwrite, "overwrite", false, "replace an array, a group or an unfinished image")
	flags.BoolVar(&c.resume, "resume", false, "take up an image that was stopped, or begin one")
	flags.BoolVar(&c.dryRun, "dry-run", false, "check everything, print the plan and its cost, and change nothing")
	c.jobs.add(c.cmd)
	addChoice(c.cmd, &c.stage, "stage", "do one stage; all parts of each must end before the next begins",
		string(dataset.StagePrepare), string(dataset.StageSpread), string(dataset.StageWrite), string(dataset.StageFinish))
	c.stores.addWriting(c.cmd)
	return c.cmd
}

func parseImageAxes(text string) ([]string, error) {
	names := strings.Split(strings.ToLower(strings.ReplaceAll(text, " ", "")), ",")
	if len(names) == 1 {
		names = strings.Split(names[0], "")
	}
	for i, name := range names {
		if ome.TypeOf(name) == "" || slices.Contains(names[:i], name) {
			names = nil
			break
		}
	}
	if !slices.Contains(names, "y") || !slices.Contains(names, "x") {
		return nil, errors.New("give y, x and any of t, c and z, once each, such as z,y,x")
	}
	return names, nil
}

func parseSpacings(text string) (spacings []float64, err error) {
	for item := range strings.SplitSeq(text, ",") {
		x, err := strconv.ParseFloat(strings.TrimSpace(item), 64)
		if err != nil || math.IsNaN(x) || math.IsInf(x, 0) || x <= 0 {
			return nil, errors.New("give a number above zero for each axis, such as 2,0.5,0.5")
		}
		spacings = append(spacings, x)
	}
	return spacings, nil
}

func parseLengthUnit(text string) (string, error) {
	if _, kind := ome.UnitFactor(text); kind != ome.Space {
		return "", errors.New("give a unit of length, such as nanometer, micrometer or millimeter")
	}
	return text, nil
}

func (c *pyramidCommand) run(patterns []string, dst string) error {
	format := map[string]int{ome.V04: 2, ome.V05: 3}[c.version]
	if format != 0 && c.layout.format != 0 && format != c.layout.format {
		return usagef("OME-Zarr %s is Zarr v%d; use one of --ome and --zarr-format", c.version, format)
	}
	c.layout.format = cmp.Or(format, c.layout.format)
	if c.layout.format == 2 && strings.EqualFold(filepath.Ext(strings.TrimRight(dst, "/")), ".ozx") {
		return usagef("%s: a .ozx file holds OME-Zarr 0.5; for 0.4, name a .zip", dst)
	}
	if err := c.checkSharing(); err != nil {
		return err
	}
	ctx := c.cmd.Context()
	sources, err := c.stores.expand(ctx, patterns)
	if err != nil {
		return err
	}
	return c.withTemp(func(opts ...dataset.Option) error {
		if len(sources) > 1 {
			return c.stores.write(ctx, dst, func(to *location.Location) error { return adviseOnBudget(c.buildStack(to, sources, opts)) })
		}
		return c.stores.read(ctx, sources[0], withNode(ctx, func(from *location.Location, source zarr.Node) error {
			return c.stores.write(ctx, dst, func(to *location.Location) error {
				return adviseOnBudget(c.build(to, from, source, opts))
			})
		}, allowOpaque))
	})
}

func (c *pyramidCommand) build(to, from *location.Location, source zarr.Node, opts []dataset.Option) error {
	if store.TraitsOf(to.Store).FixedLayout {
		return usagef("%s holds one array, and a pyramid is a Zarr group", to)
	}
	if err := c.checkEnds(to, from, source); err != nil {
		return err
	}
	opts = append(opts, dataset.Axes(c.axes...), dataset.Scale(c.scale...), dataset.Unit(c.unit),
		dataset.Levels(c.levels), dataset.Downsample(dataset.Reduction(c.method)))
	kind := copyKind{"making levels", dataset.PlanPyramid, dataset.Pyramid, c.stages, c.explain}
	return c.copyWith(kind, to, from, source, c.levelLayout(), opts)
}

// levelLayout returns what the flags do to the default layout of each level.
func (c *pyramidCommand) levelLayout() relayout {
	chunks, shards, isFirst := c.layout.chunks, c.layout.shards, true
	return func(_ string, spec *zarr.Spec) error {
		if len(shards.Values) > 0 && spec.Format == 2 {
			return usagef("--shards: OME-Zarr 0.4 is Zarr v2, which has no shards")
		}
		if isFirst {
			image := []zarr.Spec{*spec}
			if err := errors.Join(layout.CheckUsed("--chunks", chunks, image), layout.CheckUsed("--shards", shards, image)); err != nil {
				return &usageError{err}
			}
			// Labels may lack some of the image's axes, so extents go by name from here on.
			chunks, shards, isFirst = layout.Named(chunks, spec.Dims), layout.Named(shards, spec.Dims), false
		}
		if err := layout.ForLevel(spec, chunks, shards, c.layout.compressor); err != nil {
			return &usageError{err}
		}
		return nil
	}
}

// explain says what to do about an image that failed.
func (c *pyramidCommand) explain(err error, to *location.Location, resumable bool) error {
	switch {
	case errors.Is(err, dataset.ErrAxes):
		return advise(err, "Say which each one is with --axes, such as --axes z,y,x.")
	case errors.Is(err, fs.ErrInvalid) && !resumable:
		return &usageError{err}
	}
	return c.copyCommand.explain(err, to, resumable)
}

// stages repeats the stage "write", each run of which shares out one more
// level at least, while the levels are large enough to be worth another wait.
func (c *pyramidCommand) stages(plan *dataset.Plan) []dataset.Stage {
	const mostRounds = 4
	var tasks [mostRounds]int
	for _, a := range plan.Arrays {
		if level, err := strconv.Atoi(path.Base(a.Path)); err == nil && a.Method == dataset.MethodHalve && level < mostRounds {
			tasks[level] += a.Tasks
		}
	}
	stages := copyStages(plan)
	for _, count := range tasks {
		if count > max(c.jobs.slurm, 16) {
			stages = append(stages, dataset.StageWrite)
		}
	}
	return stages
}
