package native

import (
	"bytes"
	"runtime"
	"slices"
	"testing"

	"github.com/gozarr/zarr/internal/sys/mem"
	"github.com/gozarr/zarr/nd"
)

// Other writers, such as those of DICOM, store fewer bits and one plane after another, and pad to an even size.
func TestJPEGLSInterleavesPlanesOfTwelveBits(t *testing.T) {
	const height, width, planes = 7, 9, 5
	c := numberCodec{"imagecodecs_jpegls", nil, nd.Uint16, []int{height, width, planes}, nil}
	c.bind(t)
	values, stream := randomWalk[uint16](height*width*planes, 2000, 9), make([]byte, 4096)
	var pinner runtime.Pinner
	pinner.Pin(&stream[0])
	defer pinner.Unpin()
	encoder := charls.newEncoder()
	defer charls.freeEncoder(encoder)
	var written uintptr
	err := charlsRun(
		func() int32 { return charls.setFrame(encoder, &charlsFrame{width, height, 12, planes}) },
		func() int32 { return charls.setDestination(encoder, stream, uintptr(len(stream))) },
		func() int32 { return charls.encode(encoder, mem.Bytes(values), uintptr(c.size()), 0) },
		func() int32 { return charls.getWritten(encoder, &written) },
	)
	if err != nil {
		t.Fatal(err)
	}
	want := slices.Clone(values)
	for i, value := range values {
		want[i%(height*width)*planes+i/(height*width)] = value
	}
	if !bytes.Equal(c.mustDecode(t, stream[:written+1]), mem.Bytes(want)) {
		t.Error("the values are wrong")
	}
}

func TestJPEGLSRefusesACutScanBeforeAnEnd(t *testing.T) {
	c := numberCodec{"imagecodecs_jpegls", nil, nd.Uint16, []int{20, 30}, nil}
	chunk := mem.Bytes(randomWalk[uint16](600, 9000, 30))
	stream := c.encode(t, chunk)
	for n := 2; n < len(stream)-2; n++ {
		if got, err := c.decode(t, append(stream[:n:n], 0xff, 0xd9)); err == nil && !bytes.Equal(got, chunk) {
			t.Errorf("%d of %d bytes give other values", n, len(stream))
		}
	}
}
