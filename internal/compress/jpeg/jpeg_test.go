package jpeg

import (
	"encoding/binary"
	"errors"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

type sample struct {
	name   string
	image  []byte
	values []uint16
}

func samples(t testing.TB) (list []sample) {
	paths, _ := filepath.Glob("testdata/*.jpg")
	for _, path := range paths {
		image, imageErr := os.ReadFile(path)
		raw, err := os.ReadFile(strings.TrimSuffix(path, "jpg") + "raw")
		values := make([]uint16, len(raw)/2)
		_, decodeErr := binary.Decode(raw, binary.LittleEndian, values)
		if err := errors.Join(imageErr, err, decodeErr); err != nil {
			t.Fatal(err)
		}
		list = append(list, sample{filepath.Base(path), image, values})
	}
	if len(list) == 0 {
		t.Fatal("no samples")
	}
	return list
}

func TestDecodesAsLibjpeg(t *testing.T) {
	for _, s := range samples(t) {
		// The transform and the interpolation each round in their own way.
		tolerance := 2
		if strings.HasPrefix(s.name, "lossless") {
			tolerance = 0
		}
		got := make([]uint16, len(s.values))
		err := Decode(got, s.image)
		if err != nil || !slices.EqualFunc(got, s.values, func(a, b uint16) bool { return int(max(a, b)-min(a, b)) <= tolerance }) {
			t.Errorf("%s decodes differently: %v", s.name, err)
		}
		if Decode(got[1:], s.image) == nil {
			t.Errorf("%s decodes to fewer samples", s.name)
		}
	}
}

func TestCutImagesAreRefusedEvenWithAnEnd(t *testing.T) {
	for _, s := range samples(t) {
		for n := 0; n < len(s.image)-4; n += 3 {
			if Decode(s.values, s.image[:n]) == nil || Decode(s.values, append(s.image[:n:n], 0xff, markerEnd)) == nil {
				t.Fatalf("the first %d of %d bytes of %s decode", n, len(s.image), s.name)
			}
		}
	}
}

func TestLosslessRoundTrip(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 300 {
		width, depth := 1+random.IntN(30), 2+random.IntN(15)
		values := make([]uint16, width*(1+random.IntN(30)))
		for i := range values {
			values[i] = uint16(random.IntN(1 << random.IntN(depth+1)))
		}
		got := make([]uint16, len(values))
		if err := Decode(got, AppendLossless(nil, values, width, depth)); err != nil || !slices.Equal(got, values) {
			t.Fatalf("%d columns of %d bits decode differently: %v", width, depth, err)
		}
	}
}

func FuzzDecode(f *testing.F) {
	for _, s := range samples(f) {
		f.Add(s.image)
	}
	f.Fuzz(func(_ *testing.T, image []byte) {
		if h, err := ReadHeader(image); err == nil && h.Height < 256 && h.Width < 256 {
			_ = Decode(make([]uint16, h.Height*h.Width*h.Components), image)
		}
	})
}
