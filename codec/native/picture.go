package native

import (
	"fmt"
	"slices"

	"github.com/gozarr/zarr/codec/internal/adapter"
	"github.com/gozarr/zarr/nd"
)

// picture is the layout of a chunk as one image, or as the frames of an animation.
type picture struct {
	frames, height, width, channels int
	// planar is true if each frame holds one channel after another, and false if it holds whole pixels.
	planar bool
}

func (p picture) pixels() int { return p.height * p.width }

func (p picture) shape() []int {
	if p.planar {
		return []int{p.frames, p.channels, p.height, p.width}
	}
	return []int{p.frames, p.height, p.width, p.channels}
}

// channel returns the index in a frame of the first sample of a channel, and the step to the next.
func (p picture) channel(c int) (first, step int) {
	if p.planar {
		return c * p.pixels(), 1
	}
	return c, p.channels
}

// is reports whether the picture has a chunk's shape, but for axes of extent 1.
func (p picture) is(chunk []int) bool { return slices.Equal(strides(p.shape()), strides(chunk)) }

// fits reports whether the picture has a chunk's shape, or one of them has only merged axes of the other.
func (p picture) fits(chunk []int) bool {
	few, many := strides(p.shape()), strides(chunk)
	if len(few) > len(many) {
		few, many = many, few
	}
	isMissing := func(stride int) bool { return !slices.Contains(many, stride) }
	return few[len(few)-1] == many[len(many)-1] && !slices.ContainsFunc(few, isMissing)
}

// strides returns the distinct strides of a shape in rising order, and lastly the number of its elements.
func strides(shape []int) []int {
	list := []int{1}
	for _, extent := range slices.Backward(shape) {
		list = append(list, list[len(list)-1]*extent)
	}
	return slices.Compact(list)
}

func (p picture) mismatch(chunk []int) error {
	return fmt.Errorf("an image of %d by %d pixels of %d channels is no chunk of shape %v", p.height, p.width, p.channels, chunk)
}

// pictureShape returns the squeezed shape of a chunk, with at least two axes.
func pictureShape(o *adapter.Options) []int {
	shape := o.Squeezed()
	for len(shape) < 2 {
		shape = slices.Insert(shape, 0, 1)
	}
	return shape
}

// checkSampleType checks that samples of a kind and depth are of a chunk's type.
func checkSampleType(dtype nd.DType, kind nd.Kind, bits int) error {
	if kind == dtype.Kind() && bits <= 8*dtype.Size() && (bits > 4*dtype.Size() || dtype.Size() == 1) {
		return nil
	}
	name := map[nd.Kind]string{nd.KindUint: "unsigned integers", nd.KindInt: "signed integers", nd.KindFloat: "floats"}[kind]
	return fmt.Errorf("an image of %s of %d bits is no chunk of %v", name, bits, dtype)
}

// pictureCoder is a codec whose chunks are images. The slices of elements have the chunk's size.
type pictureCoder interface {
	// encode appends the image of src to dst.
	encode(dst, src []byte) ([]byte, error)
	decode(dst, src []byte) error
	// WorkingMemory estimates the bytes that a call needs.
	WorkingMemory(size int, encoding bool) int
}

// bindPicture returns c as the kind of codec that suits its place in the chain.
func bindPicture(o *adapter.Options, c pictureCoder) any {
	size := o.ChunkSize()
	t := o.WholeChunks(size, 4*size+1<<16, c.encode, c.decode)
	t.Memory = c.WorkingMemory
	return t.AsArrayToBytes()
}

// refuseSwapped refuses to write big-endian elements under settings that depend on their values.
// imagecodecs takes the bytes of a chunk for little-endian samples, whatever its type says.
func refuseSwapped(o *adapter.Options, depends bool) {
	if depends && o.In.BigEndian && o.In.DType.Size() > 1 {
		o.PythonMisreads("big-endian numbers, unless they are stored whole and without loss")
	}
}
