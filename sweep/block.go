package sweep

import (
	"fmt"
	"reflect"
	"slices"

	"github.com/gozarr/zarr/sweep/pickle"
)

// wholeBlock describes cells whose values all lie in one pickle.
type wholeBlock struct {
	// shape is that of the array of objects that is written.
	shape []int
	// isChunk is true for a chunk of Zarr v2, which is an array of objects of any shape
	// that has the right size. Otherwise a block is lists or an array of just that shape.
	isChunk bool
}

// wholeBlockOf returns nil for a table that has a blob for each object, or plain numbers.
func wholeBlockOf(t *table) *wholeBlock {
	switch {
	case t.pickled != nil && len(t.inner) == 0:
		return &wholeBlock{slices.Repeat([]int{1}, max(len(t.shape), 1)), true}
	case t.pickled != nil || t.files != nil && len(t.inner) > 0:
		return &wholeBlock{t.inner, t.pickled != nil}
	}
	return nil
}

// encodeWhole makes an array of objects, since NumPy would change the types in
// a list when pipefunc makes an array of it.
func (e *elements[T]) encodeWhole(values []T) ([][]byte, error) {
	items := make([]any, len(values))
	for i, value := range values {
		items[i] = scalarOf(value)
	}
	blob, err := e.codec.Encode(pickle.ObjectArray{Shape: e.whole.shape, Items: items})
	return [][]byte{blob}, err
}

// decodeWhole fills values, which has the length of a block.
func (e *elements[T]) decodeWhole(values []T, blobs [][]byte) error {
	shape := e.whole.shape
	if len(blobs[0]) == 0 || isSnapshot(blobs[0]) {
		return e.decodeSame(values, blobs)
	}
	if e.whole.isChunk {
		var chunk pickle.ObjectArray
		if err := e.codec.Decode(blobs[0], &chunk); err != nil {
			return err
		}
		if len(values) == 1 && len(chunk.Items) != 1 {
			// A result that is an array was stored in place of the chunk that should hold it.
			return e.decodeSame(values, blobs)
		}
		if len(chunk.Items) == len(values) && len(chunk.Shape) > 0 {
			shape = chunk.Shape
		}
	}
	const maxRank = 64 // NumPy's
	if len(shape) > maxRank {
		return fmt.Errorf("%w: a block with %d axes", ErrFormat, len(shape))
	}
	nested := reflect.TypeFor[T]()
	for range shape {
		nested = reflect.SliceOf(nested)
	}
	block := reflect.New(nested)
	if err := e.codec.Decode(blobs[0], block.Interface()); err != nil {
		return fmt.Errorf("as a block of shape %v: %w", e.whole.shape, err)
	}
	if !flatten(values, block.Elem(), shape) {
		return fmt.Errorf("%w: its block does not have the shape %v", ErrFormat, e.whole.shape)
	}
	return nil
}

// decodeSame gives each of values the whole pickle.
func (e *elements[T]) decodeSame(values []T, blobs [][]byte) error {
	var first [1]T
	err := e.decode(first[:], blobs, 0)
	for i := range values {
		values[i] = first[0]
	}
	return err
}

// flatten copies slices within slices, and reports whether they have the shape.
func flatten[T any](into []T, nested reflect.Value, shape []int) bool {
	if nested.Len() != shape[0] {
		return false
	}
	if len(shape) == 1 {
		reflect.Copy(reflect.ValueOf(into), nested)
		return true
	}
	for i := range shape[0] {
		n := len(into) / shape[0]
		if !flatten(into[i*n:(i+1)*n], nested.Index(i), shape[1:]) {
			return false
		}
	}
	return true
}
