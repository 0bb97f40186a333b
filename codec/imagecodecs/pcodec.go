package imagecodecs

import (
	"github.com/gozarr/zarr/codec"
	"github.com/gozarr/zarr/codec/internal/adapter"
	"github.com/gozarr/zarr/internal/numeric/number"
)

func init() { adapter.Register("pcodec", newPcodec, adapter.ReadOnly) }

func newPcodec(o *adapter.Options) any {
	o.NoEncoder("level", "pagesize", "shape", "dtype")
	in := o.In
	if name, stated := o.Config["dtype"].(string); stated && in.Encoded {
		var err error
		in.DType, _, err = number.ParseDType(name)
		o.Fail(err)
	}
	// imagecodecs takes big-endian numbers for little-endian ones, in both directions.
	in.BigEndian = false
	bound, err := codec.Bind(codec.Spec{Name: "pcodec"}, in)
	o.Fail(err)
	return bound
}
