// Command codecs times one codec on chunks that compare.py has written, and fails unless it decodes what Python does.
package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"log"
	"math"
	"os"
	"path/filepath"
	"time"

	"github.com/gozarr/zarr/codec"
	_ "github.com/gozarr/zarr/codec/imagecodecs"
	_ "github.com/gozarr/zarr/codec/native"
	"github.com/gozarr/zarr/internal/numeric/number"
)

type job struct {
	codec.Spec
	DType, Folder  string
	Shape          []int
	Chunks, Rounds int
}

// result has the seconds of the fastest round. Encode is 0 if the codec only decodes.
type result struct {
	Decode float64 `json:"decode"`
	Encode float64 `json:"encode"`
	Bytes  int     `json:"bytes"`
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func main() {
	var j job
	if err := json.Unmarshal([]byte(os.Args[1]), &j); err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%s\n", must(json.Marshal(j.measure())))
}

func (j job) read(kind string) (chunks [][]byte) {
	for i := range j.Chunks {
		chunks = append(chunks, must(os.ReadFile(filepath.Join(j.Folder, fmt.Sprintf("%d.%s", i, kind)))))
	}
	return chunks
}

func (j job) fastest(work func(chunk int)) float64 {
	best := math.Inf(1)
	for range j.Rounds {
		start := time.Now()
		for chunk := range j.Chunks {
			work(chunk)
		}
		best = min(best, time.Since(start).Seconds())
	}
	return best
}

func (j job) measure() (r result) {
	encoded, decoded, values := j.read("encoded"), j.read("decoded"), j.read("values")
	dtype, _, err := number.ParseDType(j.DType)
	in := codec.Input{Format: 2, Shape: j.Shape, DType: must(dtype, err), Encoded: true, Size: len(values[0])}
	c := must(codec.Bind(j.Spec, in)).(codec.BytesToBytes)

	room := make([]byte, in.Size)
	for i := range encoded {
		if !bytes.Equal(must(c.Decode(room, encoded[i])), decoded[i]) {
			log.Fatalf("%s: chunk %d does not decode as in Python", j.Name, i)
		}
	}
	r.Decode = j.fastest(func(i int) { must(c.Decode(room, encoded[i])) })
	if checker, ok := c.(codec.EncodeChecker); ok && checker.CheckEncode() != nil {
		return r
	}
	bound, _ := c.EncodedBound(in.Size)
	room = make([]byte, 0, bound)
	for _, chunk := range values {
		r.Bytes += len(must(c.Encode(room, chunk)))
	}
	r.Encode = j.fastest(func(i int) { must(c.Encode(room, values[i])) })
	return r
}
