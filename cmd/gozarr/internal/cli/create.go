package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/cmd/gozarr/internal/layout"
	"github.com/gozarr/zarr/internal/hierarchy"
	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/store/location"
)

type createFlags struct {
	stores     storeFlags
	layout     layoutFlags
	shape      layout.Extents
	dtype      nd.DType
	fill, dims string
	overwrite  bool
}

func newCreateCommand() *cobra.Command {
	f := &createFlags{}
	cmd := &cobra.Command{
		Use:   "create LOCATION --shape EXTENTS --dtype TYPE",
		Short: "Create an empty array, and its missing parents",
		Long: `Create an empty array, and its missing parents.

The defaults are the format of the hierarchy or else 3, chunks of about 1 MiB, and
zstd with a checksum. An axis that --chunks does not name gets its default.

--dtype takes a Zarr v3 name (uint16, bfloat16, string, bytes), a NumPy code (f4, U8,
M8[s]) or a struct ({id:int64,x:float32}).

--fill takes a number, nan, NaT, a date, a float's bits (0x7fc00001), any value as
zarr.json spells it, or null in Zarr v2. For text or bytes it is taken as it stands.
Without it, unwritten elements read as zero. Zarr v2 then stores null, since xarray
takes any other fill value there for the mark of a missing value.`,
		Example: `  gozarr create image.zarr --shape 4096,4096 --dtype uint16 --chunks 128,128 --shards 1024,1024
  gozarr create run.zarr/t2m --shape time=365,lat=90,lon=180 --dtype float32 --fill nan --chunks time=1`,
		Args: needArgs("LOCATION"),
		RunE: func(cmd *cobra.Command, args []string) error {
			spec, err := f.spec(cmd)
			if err != nil {
				return &usageError{err}
			}
			return f.stores.write(cmd.Context(), args[0], func(at *location.Location) error {
				if inRepository(at) && spec.Format == 2 {
					return fmt.Errorf("%s: %w", at, hierarchy.ErrOnlyV3)
				}
				if spec.Format == 0 {
					spec.Format = layout.InheritedFormat(cmd.Context(), at.Store, at.Path)
				}
				spec, err := layout.Complete(spec, f.layout.chunks, f.layout.shards)
				if err != nil {
					return &usageError{err}
				}
				_, err = zarr.Create(cmd.Context(), at.Store, at.Path, spec, optionIf(f.overwrite, zarr.Overwrite())...)
				if errors.Is(err, fs.ErrExist) && !f.overwrite {
					return advise(fmt.Errorf("%s: %w", at, err), "Choose another location. --overwrite replaces an array or a group, but never other files.")
				}
				return err
			})
		},
	}
	addFlag(cmd, &f.shape, "shape", "EXTENTS", "shape of the array: 64,64, or y=64,x=64 to name the axes too", layout.ParseShape)
	addFlag(cmd, &f.dtype, "dtype", "TYPE", "element type: uint16, float32, bool, string, U8, datetime64[s], {id:int64,x:float32}, ...", layout.ParseDType)
	cmd.Flags().StringVar(&f.fill, "fill", "", "`VALUE` of elements that were never written (default zero, or empty; stored as null in Zarr v2)")
	cmd.Flags().StringVar(&f.dims, "dims", "", "`NAMES` of the axes: y,x")
	cmd.Flags().BoolVar(&f.overwrite, "overwrite", false, "replace an array or a group that is there")
	cobra.CheckErr(errors.Join(cmd.MarkFlagRequired("shape"), cmd.MarkFlagRequired("dtype")))
	offer(cmd, "dtype", strings.Fields("bool int8 int16 int32 int64 uint8 uint16 uint32 uint64 float16 float32 float64 complex64 complex128 string bytes")...)
	f.layout.add(cmd)
	f.stores.addWriting(cmd)
	return cmd
}

func (f *createFlags) spec(cmd *cobra.Command) (spec zarr.Spec, err error) {
	spec = zarr.Spec{Shape: f.shape.Values, Dims: f.shape.Names, DType: f.dtype, Format: f.layout.format, Codecs: f.layout.compressor}
	if slices.Contains(spec.Shape, layout.Whole) {
		return spec, errors.New("--shape: an extent cannot be negative")
	}
	if f.dims != "" {
		spec.Dims = strings.Split(f.dims, ",")
		for i, name := range spec.Dims {
			spec.Dims[i] = strings.TrimSpace(name)
		}
		if len(spec.Dims) != len(spec.Shape) || f.shape.Names != nil && !slices.Equal(f.shape.Names, spec.Dims) {
			return spec, errors.New("--dims must name each axis of --shape")
		}
	}
	if cmd.Flags().Changed("fill") {
		spec.Fill, err = layout.ParseFill(f.dtype, f.fill)
		if err != nil {
			return spec, fmt.Errorf("--fill: %w", err)
		}
	}
	return spec, nil
}
