package pipeline

import (
	"github.com/gozarr/zarr/codec"
	"github.com/gozarr/zarr/internal/format/metadata"
	"github.com/gozarr/zarr/internal/numeric/strided"
	"github.com/gozarr/zarr/nd"
)

// transpose is the transpose codec where it follows another filter, and so has to move data.
type transpose struct {
	out  form
	fill nd.Fill
	// from has the input's stride for each axis of the output.
	from []int
}

func bindTranspose(config codec.Config, in codec.Input) (*transpose, error) {
	order, err := metadata.ParseOrder(config, len(in.Shape))
	if err != nil {
		return nil, err
	}
	out, err := newForm(metadata.Permute(in.Shape, order), in.DType)
	if err != nil {
		return nil, err
	}
	strides := strided.Dense(make([]int, len(order)), in.Shape, out.unit)
	return &transpose{out, in.Fill, metadata.Permute(strides, order)}, nil
}

func (t *transpose) Output() ([]int, nd.DType, nd.Fill) { return t.out.shape, t.out.dtype, t.fill }

func (t *transpose) EncodeArray(dst, src nd.Elements) error {
	t.move(dst, src, t.out.strides, t.from)
	return nil
}

func (t *transpose) DecodeArray(dst, src nd.Elements) error {
	t.move(dst, src, t.from, t.out.strides)
	return nil
}

func (t *transpose) move(dst, src nd.Elements, dstStrides, srcStrides []int) {
	w := getWorker()
	defer w.release()
	for i, n := range t.out.shape {
		w.axes = append(w.axes, strided.Axis{Count: n, Dst: dstStrides[i], Src: srcStrides[i]})
	}
	w.run(strided.Job{Dst: strided.Elements(dst), Src: strided.Elements(src), ShareBlobs: true}, t.out.dtype.Size())
}
