package cli

import (
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gozarr/zarr/cmd/gozarr/internal/layout"
	"github.com/gozarr/zarr/dataset"
	"github.com/gozarr/zarr/internal/format/cf"
	"github.com/gozarr/zarr/nd"
)

// convertFlags say how a copy changes the values of data variables.
type convertFlags struct{ cf.Change }

func (f *convertFlags) add(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&f.Decode, "decode", false, "store unpacked values, with NaN for those that are missing")
	addFlag(cmd, &f.DType, "dtype", "TYPE", "store data variables as float32, int16, ...; a value that does not fit is refused", layout.ParseDType)
	addFlag(cmd, &f.KeepBits, "keepbits", "N", "round floats to N bits of mantissa, so that they compress better", func(text string) (int, error) {
		f.Round = true
		bits, err := strconv.Atoi(text)
		if err != nil {
			return 0, errors.New("give a whole number, such as 9")
		}
		return bits, nil
	})
	offer(cmd, "dtype", strings.Fields("float16 float32 float64 int8 int16 int32 int64 uint8 uint16 uint32 uint64")...)
	offer(cmd, "keepbits")
}

func (f *convertFlags) check() error {
	if err := f.Check(); err != nil {
		return &usageError{err}
	}
	return nil
}

func (f *convertFlags) options() []dataset.Option {
	return slices.Concat(optionIf(f.Decode, dataset.Decode()), optionIf(f.DType != nd.DType{}, dataset.DType(f.DType)), optionIf(f.Round, dataset.KeepBits(f.KeepBits)))
}
