package nd_test

import (
	"errors"
	"slices"
	"testing"

	"github.com/gozarr/zarr/nd"
)

type position struct{ X, Y float32 }

func TestFieldsOfAnEmbeddedStructAreStored(t *testing.T) {
	type record struct {
		ID int8
		position
		_     int32
		cache int32 `zarr:"-"`
	}
	dtype, err := nd.TypeOf[record]()
	if err != nil {
		t.Fatal(err)
	}
	fill, err := nd.NewFill(dtype, record{ID: 3, position: position{1, 2}, cache: 9})
	if err != nil {
		t.Fatal(err)
	}
	if got, want := fill.Value().([]any), []any{int64(3), float32(1), float32(2)}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestAFieldThatWouldBeLostIsAnError(t *testing.T) {
	type hidden struct{ X, y float32 }
	type shadowed struct {
		position
		X float32
	}
	type renamed struct {
		X float32
		Y float32 `zarr:"X"`
	}
	onlyX, err := nd.TypeOf[struct{ X float32 }]()
	if err != nil {
		t.Fatal(err)
	}
	for i, err := range []error{
		errorOf(nd.TypeOf[hidden]()), errorOf(nd.TypeOf[shadowed]()), errorOf(nd.TypeOf[renamed]()),
		errorOf(nd.ViewAs([]hidden{{y: 1}}, onlyX, 1)), errorOf(nd.ViewAs([]shadowed{{}}, onlyX, 1)), errorOf(nd.ViewAs([]renamed{{}}, onlyX, 1)),
	} {
		if !errors.Is(err, nd.ErrType) {
			t.Errorf("case %d: got %v", i, err)
		}
	}
}

func errorOf[T any](_ T, err error) error { return err }
