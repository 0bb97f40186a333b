package pickle_test

import (
	"fmt"
	"log"

	"github.com/gozarr/zarr/sweep/pickle"
)

func Example() {
	type result struct {
		Loss  float64 `pickle:"loss"`
		Steps []int   `pickle:"steps"`
	}
	data, err := pickle.Marshal(result{0.25, []int{1, 2}}) // {'loss': 0.25, 'steps': [1, 2]}
	if err != nil {
		log.Fatal(err)
	}
	var back result
	if err := pickle.Unmarshal(data, &back); err != nil {
		log.Fatal(err)
	}
	fmt.Println(back)
	// Output: {0.25 [1 2]}
}

func ExampleObject() {
	var value any
	if err := pickle.Unmarshal([]byte("\x80\x02cdecimal\nDecimal\nX\x03\x00\x00\x001.5\x85R."), &value); err != nil {
		log.Fatal(err)
	}
	object := value.(pickle.Object)
	fmt.Println(object.Class, object.Args)
	// Output: decimal.Decimal [1.5]
}
