package tiffstore_test

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/gozarr/zarr"
	_ "github.com/gozarr/zarr/codec/imagecodecs"
	"github.com/gozarr/zarr/internal/errs"
	"github.com/gozarr/zarr/internal/format/cf"
	"github.com/gozarr/zarr/internal/format/jsondoc"
	"github.com/gozarr/zarr/internal/sys/mem"
	"github.com/gozarr/zarr/internal/testing/must"
	"github.com/gozarr/zarr/internal/virtual"
	"github.com/gozarr/zarr/internal/virtual/tiffstore"
	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/store"
)

func sample(name string) []byte { return must.Get(os.ReadFile(filepath.Join("testdata", name))) }

func open(t testing.TB, data []byte) (*virtual.Store, error) {
	memory := store.Memory()
	if err := memory.Put(t.Context(), "x.tif", data, store.Condition{}); err != nil {
		t.Fatal(err)
	}
	file := must.Get(virtual.OpenFile(t.Context(), memory, "x.tif", "x.tif"))
	source, err := tiffstore.Open(t.Context(), file)
	if err != nil {
		return nil, err
	}
	return virtual.NewStore(file, source), nil
}

// series is an entry of expected.json.
type series struct {
	Shape               []int
	DType, Axes, SHA256 string
}

// readAll reads every series of a file, up to the first failure or the first large one.
func readAll(t testing.TB, data []byte) (all []series, err error) {
	const most = 1 << 20
	st, err := open(t, data)
	for i := 0; err == nil && i < 8; i++ {
		a, err := zarr.Open(t.Context(), st, strconv.Itoa(i), zarr.MaxChunkBytes(most))
		if errors.Is(err, fs.ErrNotExist) {
			break
		}
		if err != nil {
			return nil, err
		}
		if size, ok := mem.Product(a.DType().Size(), a.Shape()...); !ok || size > most {
			break
		}
		values := must.Get(nd.New(a.DType(), a.Shape()...))
		if err := a.Read(t.Context(), nd.Selection{}, values); err != nil {
			return nil, err
		}
		s := series{Shape: a.Shape(), DType: a.DType().String(), SHA256: fmt.Sprintf("%x", sha256.Sum256(must.Get(values.Bytes())))}
		for _, name := range a.Dims() {
			s.Axes += name[:1]
		}
		all = append(all, s)
	}
	return all, err
}

func expected() (files map[string][]series) {
	if err := json.Unmarshal(sample("expected.json"), &files); err != nil {
		panic(err)
	}
	return files
}

func TestSeriesAreThoseOfTifffile(t *testing.T) {
	for name, want := range expected() {
		got, err := readAll(t, sample(name))
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Errorf("%s: %v\n%s", name, err, diff)
		}
	}
}

func TestAListingHasTheChunksThatCanBeOpened(t *testing.T) {
	for name, want := range map[string][]string{
		"sparse.tif":       {"0/c/0/0"},
		"volume.tif":       {"0/c/0/0/0", "0/c/0/0/1", "0/c/1/0/0", "0/c/1/0/1"},
		"uneven-pages.tif": {"0/c/0/0/0"},
		"even-pages.tif":   {"0/c/0/0/0"},
	} {
		var got []string
		for entry, err := range must.Get(open(t, sample(name))).List(t.Context(), "0/c", true) {
			got = append(got, must.Get(entry, err).Key)
		}
		if !slices.Equal(got, want) {
			t.Errorf("%s has the chunks %v, want %v", name, got, want)
		}
	}
}

func TestACutFileFailsOrReadsTheSame(t *testing.T) {
	for name, want := range expected() {
		data := sample(name)
		for n := 8; n < len(data); n += 1 + len(data)/40 {
			got, err := readAll(t, data[:n])
			if err == nil && !cmp.Equal(got, want) || err != nil && (!errors.Is(err, errs.ErrDamaged) || !strings.Contains(err.Error(), "truncated")) {
				t.Errorf("%s cut to %d bytes gives %v, %v", name, n, got, err)
			}
		}
	}
}

func TestAttributes(t *testing.T) {
	for name, text := range map[string]string{
		"imagej.tif": `{"pixel_size": {"x": 0.25, "y": 0.5, "z": 1.5}, "channel_names": ["α", "b"],
			"pixel_unit": {"x": "micrometer", "y": "micrometer", "z": "micrometer"}}`,
		"ome.tif": `{"pixel_size": {"x": 250.0, "t": 2.0}, "pixel_unit": {"x": "nanometer", "t": "second"},
			"channel_names": ["α & β", "b"], "description": null}`,
		"sparse.tif": `{"_FillValue": -9999, "_CRS": null}`,
		"geo-code.tif": `{"_CRS": {"url": "http://www.opengis.net/def/crs/EPSG/0/32633"}, "proj:code": "EPSG:32633", "_FillValue": -1,
			"spatial:transform": [30.0, 0.0, 5000.0, 0.0, -20.0, 9000.0], "scale_factor": 0.5, "add_offset": 10.0, "units": "K"}`,
		"geo-custom.tif": `{"_FillValue": null, "proj:code": null, "has_nodata": false}`,
	} {
		got := must.Get(zarr.Open(t.Context(), must.Get(open(t, sample(name))), "0")).Attrs()
		for key, want := range must.Get(jsondoc.Parse([]byte(text))).(map[string]any) {
			if !jsondoc.Equal(got[key], want) {
				t.Errorf("%s: %s is %v, want %v", name, key, got[key], want)
			}
		}
	}
}

func TestGeoreferencing(t *testing.T) {
	st := must.Get(open(t, sample("geo-custom.tif")))
	for name, want := range map[string][]float64{"x": {5015, 5045, 5075, 5105}, "y": {8990, 8970, 8950}} {
		got := make([]float64, len(want))
		err := zarr.ReadInto(t.Context(), must.Get(zarr.Open(t.Context(), st, name)), nd.Selection{}, got)
		if err != nil || !slices.Equal(got, want) {
			t.Errorf("%s is %v, %v; want %v", name, got, err, want)
		}
	}
	attrs := must.Get(zarr.Open(t.Context(), st, "0")).Attrs()
	for _, part := range []string{`PROJECTION["Sinusoidal"],PARAMETER["longitude_of_center",10]`, `,6371007.181,0]`} {
		if wkt, _ := attrs["crs"].(string); !strings.Contains(wkt, part) {
			t.Errorf("the system %s lacks %s", wkt, part)
		}
	}
	if cf.FillIsMissing(3, attrs, nil) {
		t.Error("the fill value of a raster without nodata counts as missing")
	}
}

// stack returns a file of uncompressed pages of one byte, each with its own directory. Page i holds byte(i+1).
func stack(pages int, description string) []byte {
	le := binary.LittleEndian
	data := append(le.AppendUint32([]byte("II*\x00"), uint32(8+len(description))), description...)
	for i := range pages {
		entries := [][4]int{{256, 4, 1, 1}, {257, 4, 1, 1}, {258, 4, 1, 8}, {279, 4, 1, 1}, {273, 4, 1, 0}}
		if i == 0 && description != "" {
			entries = append(entries, [4]int{270, 2, len(description), 8})
		}
		pixel := len(data) + 2 + 12*len(entries) + 4
		entries[4][3] = pixel
		data = le.AppendUint16(data, uint16(len(entries)))
		for _, e := range entries {
			data = le.AppendUint16(le.AppendUint16(data, uint16(e[0])), uint16(e[1]))
			data = le.AppendUint32(le.AppendUint32(data, uint32(e[2])), uint32(e[3]))
		}
		next := pixel + 1
		if i == pages-1 {
			next = 0
		}
		data = append(le.AppendUint32(data, uint32(next)), byte(i+1))
	}
	return data
}

// ome returns a description of three planes of one pixel.
func ome(tiffData string) string {
	return `<OME UUID="urn:uuid:1"><Image><Pixels DimensionOrder="XYZCT" SizeX="1" SizeY="1" SizeZ="3" SizeC="1" SizeT="1">` +
		tiffData + `</Pixels></Image></OME>`
}

func TestOMEPlanesGoWhereTiffDataSays(t *testing.T) {
	st := must.Get(open(t, stack(2, ome(`<TiffData IFD="1"/><TiffData IFD="0" FirstZ="2"><UUID FileName="renamed.tif">urn:uuid:1</UUID></TiffData>`))))
	got := make([]uint8, 3)
	err := zarr.ReadInto(t.Context(), must.Get(zarr.Open(t.Context(), st, "0")), nd.Selection{}, got)
	if err != nil || !bytes.Equal(got, []byte{2, 0, 1}) {
		t.Errorf("got %v, %v", got, err)
	}
	if notes := must.Get(st.Omissions(t.Context(), "0", false)); len(notes) != 1 || !strings.Contains(notes[0].Text, "1 of its 3 planes") {
		t.Errorf("the absent plane is noted as %v", notes)
	}
}

func TestADescriptionThatDoesNotFitIsNoted(t *testing.T) {
	for _, description := range []string{`{"shape": [5, 1, 1]}`, "ImageJ=1\nslices=5\n", "<OME><</OME>"} {
		st := must.Get(open(t, stack(2, description)))
		shape, notes := must.Get(zarr.Open(t.Context(), st, "0")).Shape(), must.Get(st.Omissions(t.Context(), "", false))
		if !slices.Equal(shape, []int{2, 1, 1}) || len(notes) != 1 {
			t.Errorf("%q gives the shape %v and the notes %v", description, shape, notes)
		}
	}
}

func TestRefusalsNameTheCause(t *testing.T) {
	const other = `<UUID FileName="b.tif">urn:uuid:2</UUID>`
	loop := stack(2, "")
	binary.LittleEndian.PutUint32(loop[len(loop)-5:], 8)
	for _, c := range []struct {
		data []byte
		kind error
		text string
	}{
		{stack(2, ome(`<TiffData PlaneCount="2"/><TiffData FirstZ="2" IFD="0">`+other+`</TiffData>`)), errors.ErrUnsupported, "b.tif"},
		{stack(2, ome(`<TiffData>`+other+`</TiffData>`)), errors.ErrUnsupported, "b.tif"},
		{stack(2, ome(`<TiffData PlaneCount="3"/>`)), errs.ErrDamaged, "needs 3 pages"},
		{stack(2, strings.Replace(ome(`<TiffData/>`), `"3"`, `"3000000000"`, 1)), errs.ErrLimit, "planes"},
		{stack(1, "ImageJ=1\nimages=9\nslices=9\n"), errs.ErrDamaged, "truncated"},
		{loop, errs.ErrDamaged, "loops"},
		{stack(0, ""), errs.ErrDamaged, "truncated"},
	} {
		if _, err := readAll(t, c.data); !errors.Is(err, c.kind) || !strings.Contains(err.Error(), c.text) {
			t.Errorf("got %v, want %v that names %q", err, c.kind, c.text)
		}
	}
}

func TestALongStackCostsLittleForEachPage(t *testing.T) {
	const pages, mostBytesPerPage = 100_000, 2 << 10
	data, want := stack(pages, ""), make([]byte, pages)
	for i := range want {
		want[i] = byte(i + 1)
	}
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	got := must.Get(readAll(t, data))
	runtime.ReadMemStats(&after)
	if got[0].SHA256 != fmt.Sprintf("%x", sha256.Sum256(want)) {
		t.Error("the values are wrong")
	}
	if each := (after.TotalAlloc - before.TotalAlloc) / pages; each > mostBytesPerPage {
		t.Errorf("%d bytes were allocated for each page", each)
	}
}

func FuzzOpen(f *testing.F) {
	for name := range expected() {
		if data := sample(name); len(data) < 4<<10 {
			f.Add(data)
		}
	}
	f.Add(stack(2, ome(`<TiffData IFD="1"/>`)))
	f.Fuzz(func(t *testing.T, data []byte) {
		_, _ = readAll(t, data) // it must not panic or hang
	})
}
