package nd_test

import (
	"fmt"

	"github.com/gozarr/zarr/nd"
)

func Example() {
	data := []int32{1, 2, 3, 4, 5, 6}
	grid, _ := nd.ViewOf(data, 2, 3)
	column, _ := grid.Slice(nd.Select(nd.All().Step(-1), nd.At(1)))
	_ = column.Set(50, 0) // a view aliases its memory

	_, err := nd.Data[int32](column)
	dense, _ := column.Clone()
	copied, _ := nd.Data[int32](dense)
	fmt.Println(data, copied)
	fmt.Println(err)
	// Output:
	// [1 2 3 4 50 6] [50 2]
	// the view is not contiguous; use nd.Copy
}
