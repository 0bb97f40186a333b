package tiff

import (
	"cmp"
	"encoding/xml"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/gozarr/zarr/internal/sys/mem"
)

// maxAbsentPlanes is how many more planes OME-XML may describe than the file has pages.
const maxAbsentPlanes = 1 << 22

type omeDocument struct {
	UUID        string          `xml:",attr"`
	Images      []omeImage      `xml:"Image"`
	Annotations []omeAnnotation `xml:"StructuredAnnotations>XMLAnnotation"`
}

type omeImage struct {
	Name   string `xml:",attr"`
	Pixels omePixels
	Refs   []struct {
		ID string `xml:",attr"`
	} `xml:"AnnotationRef"`
}

type omePixels struct {
	DimensionOrder                                          string `xml:",attr"`
	SizeX, SizeY, SizeZ, SizeC, SizeT                       int    `xml:",attr"`
	PhysicalSizeX, PhysicalSizeY, PhysicalSizeZ             string `xml:",attr"`
	PhysicalSizeXUnit, PhysicalSizeYUnit, PhysicalSizeZUnit string `xml:",attr"`
	TimeIncrement, TimeIncrementUnit                        string `xml:",attr"`

	Channels []struct {
		Name, Color     string `xml:",attr"`
		SamplesPerPixel int    `xml:",attr"`
	} `xml:"Channel"`
	Data []omeTiffData `xml:"TiffData"`
}

// omeTiffData maps a run of pages to a run of planes.
type omeTiffData struct {
	IFD, PlaneCount, NumPlanes *int `xml:",attr"`
	FirstZ, FirstC, FirstT     int  `xml:",attr"`
	UUID                       struct {
		FileName string `xml:",attr"`
		Value    string `xml:",chardata"`
	}
}

// omeAnnotation may fold a further axis into Z, C or T.
type omeAnnotation struct {
	ID string     `xml:",attr"`
	Z  *omeModulo `xml:"Value>Modulo>ModuloAlongZ"`
	C  *omeModulo `xml:"Value>Modulo>ModuloAlongC"`
	T  *omeModulo `xml:"Value>Modulo>ModuloAlongT"`
}

type omeModulo struct {
	Type             string   `xml:",attr"`
	Start, End, Step float64  `xml:",attr"`
	Labels           []string `xml:"Label"`
}

func isOME(description string) bool { return strings.HasSuffix(strings.TrimSpace(description), "OME>") }

// parseXML reads text that is UTF-8 already, whatever it declares.
func parseXML(text string, into any) error {
	decoder := xml.NewDecoder(strings.NewReader(text))
	decoder.CharsetReader = func(_ string, r io.Reader) (io.Reader, error) { return r, nil }
	return decoder.Decode(into)
}

// omeReader turns the images of a document into series.
type omeReader struct {
	pages []*Page
	// uuid names this file.
	uuid        string
	annotations map[string]*omeAnnotation
	// planes is how many more may be described or assigned.
	planes int
}

// omeSeries returns nil if text is no OME-XML, or refers to no page.
func (f *File) omeSeries(text string) []*Series {
	var document omeDocument
	if text == "" || parseXML(text, &document) != nil {
		return nil
	}
	r := omeReader{
		pages: f.Pages, uuid: document.ownUUID(f.source.Name()),
		annotations: map[string]*omeAnnotation{}, planes: 2 * (len(f.Pages) + maxAbsentPlanes),
	}
	for i := range document.Annotations {
		r.annotations[document.Annotations[i].ID] = &document.Annotations[i]
	}
	var all []*Series
	for _, image := range document.Images {
		if image.Pixels.Data == nil {
			continue
		}
		s, err := r.series(image)
		if err != nil {
			s = &Series{Err: err}
		}
		all = append(all, s)
	}
	return all
}

// ownUUID returns what the document calls the file that holds it. If it does not
// say, that is the file of the same name, or else the only file that it refers to.
func (d *omeDocument) ownUUID(location string) string {
	if d.UUID != "" {
		return strings.TrimSpace(d.UUID)
	}
	name := location[strings.LastIndexAny(location, `/\`)+1:]
	var last string
	all := map[string]bool{}
	for _, image := range d.Images {
		for _, data := range image.Pixels.Data {
			last = strings.TrimSpace(data.UUID.Value)
			if strings.EqualFold(data.UUID.FileName, name) {
				return last
			}
			all[last] = true
		}
	}
	if len(all) == 1 {
		return last
	}
	return ""
}

func (r *omeReader) spend(planes int) error {
	if planes > r.planes {
		return overLimit("number of planes that the OME-XML describes and the file lacks", maxAbsentPlanes)
	}
	r.planes -= planes
	return nil
}

func (r *omeReader) series(image omeImage) (*Series, error) {
	p := image.Pixels
	order, isPlanar := strings.CutPrefix(p.DimensionOrder, "XY")
	if !isPlanar || string(slices.Sorted(slices.Values([]byte(order)))) != "CTZ" {
		return nil, damagedf("the OME-XML has the dimension order %.20q", p.DimensionOrder)
	}
	samples := 1
	if p.Channels != nil {
		samples = max(p.Channels[0].SamplesPerPixel, 1)
	}
	if min(p.SizeZ, p.SizeC, p.SizeT) < 1 || p.SizeC%samples != 0 {
		return nil, damagedf("the OME-XML has the sizes Z %d, C %d and T %d, with %d samples in a pixel", p.SizeZ, p.SizeC, p.SizeT, samples)
	}
	lengths := map[byte]int{'Z': p.SizeZ, 'C': p.SizeC / samples, 'T': p.SizeT}
	axes := string([]byte{order[2], order[1], order[0]})
	shape := []int{lengths[axes[0]], lengths[axes[1]], lengths[axes[2]]}
	pages, elsewhere, err := r.assign(p.Data, shape, axes)
	if err != nil {
		return nil, err
	}
	at := slices.IndexFunc(pages, func(p *Page) bool { return p != nil })
	if at < 0 && len(elsewhere) > 0 {
		return nil, InOtherFile(cmp.Or(p.Data[0].UUID.FileName, p.Data[0].UUID.Value))
	}
	if at < 0 {
		return nil, damagedf("the OME-XML gives an image no page")
	}
	first := pages[at]
	if first.Image != (Extent{1, p.SizeY, p.SizeX}) || first.Planes*first.Samples != samples {
		return nil, unsupportedf("OME planes of %d by %d pixels of %d samples in pages of %d by %d of %d",
			p.SizeX, p.SizeY, samples, first.Image.Width, first.Image.Height, first.Planes*first.Samples)
	}
	for _, ref := range image.Refs {
		if a := r.annotations[ref.ID]; a != nil && len(shape) == 3 {
			shape, axes = a.Z.unfold(shape, axes, 'Z')
			shape, axes = a.C.unfold(shape, axes, 'C')
			shape, axes = a.T.unfold(shape, axes, 'T')
		}
	}
	s := stack(first, pages, shape, axes)
	s.Elsewhere = elsewhere
	s.Calibration = p.calibration(lengths['C'])
	s.Name = image.Name
	return s, nil
}

// InOtherFile returns the error for planes of an OME-TIFF that the named file holds.
func InOtherFile(name string) error {
	return unsupportedf("OME planes in another file, %.200q; a set of several files is not joined", name)
}

// assign returns the page of each plane, and the files of the planes that are not in this one.
func (r *omeReader) assign(all []omeTiffData, shape []int, axes string) ([]*Page, map[int]string, error) {
	count, ok := mem.Product(1, shape...)
	if !ok {
		count = math.MaxInt
	}
	if err := r.spend(count); err != nil {
		return nil, nil, err
	}
	pages, elsewhere := make([]*Page, count), map[int]string{}
	for _, data := range all {
		plane := 0
		for i, length := range shape {
			at := [...]int{data.FirstZ, data.FirstC, data.FirstT}[strings.IndexByte("ZCT", axes[i])]
			if at < 0 || at >= length {
				plane = count // ImageJ keeps the entries of planes that it has cropped away
				break
			}
			plane = plane*length + at
		}
		uuid := strings.TrimSpace(data.UUID.Value)
		isHere := uuid == "" && data.UUID.FileName == "" || uuid == r.uuid
		page, n, isStated := data.run()
		if !isStated && isHere {
			n = len(r.pages)
		} else if !isStated {
			n = count
		}
		n = min(n, count-plane)
		if page < 0 || n < 0 || isHere && n > 0 && n > len(r.pages)-page {
			return nil, nil, damagedf("the file is truncated, or its OME-XML is wrong: it needs %d pages from page %d, and has %d", n, page, len(r.pages))
		}
		if err := r.spend(n); err != nil {
			return nil, nil, err
		}
		for i := range n {
			if isHere {
				pages[plane+i] = r.pages[page+i]
			} else {
				elsewhere[plane+i] = cmp.Or(data.UUID.FileName, uuid)
			}
		}
	}
	return pages, elsewhere, nil
}

// run returns the first page and the number of pages. If that is not stated, it is all of their file's.
func (d omeTiffData) run() (page, count int, isStated bool) {
	if d.IFD != nil {
		page, count = *d.IFD, 1
	}
	if stated := cmp.Or(d.PlaneCount, d.NumPlanes); stated != nil {
		return page, *stated, true
	}
	return page, count, d.IFD != nil
}

var moduloLetters = map[string]string{"angle": "A", "phase": "P", "tile": "R", "lifetime": "H", "lambda": "E"}

// unfold splits an axis into itself and the faster one that m describes. m may be nil.
func (m *omeModulo) unfold(shape []int, axes string, letter byte) ([]int, string) {
	at := strings.IndexByte(axes, letter)
	if m == nil {
		return shape, axes
	}
	length := float64(len(m.Labels))
	if length == 0 {
		length = math.Round((m.End-m.Start)/cmp.Or(m.Step, 1)) + 1
	}
	if !(length >= 1 && length <= float64(shape[at])) || shape[at]%int(length) != 0 {
		return shape, axes
	}
	shape[at] /= int(length)
	return slices.Insert(shape, at+1, int(length)), axes[:at+1] + cmp.Or(moduloLetters[m.Type], "Q") + axes[at+1:]
}

func (p omePixels) calibration(channels int) Calibration {
	var c Calibration
	set := func(axis byte, text, unit string) {
		size, _ := strconv.ParseFloat(text, 64) // 0 is ignored
		c.setStep(axis, size, unit)
	}
	set('X', p.PhysicalSizeX, cmp.Or(p.PhysicalSizeXUnit, "µm"))
	set('Y', p.PhysicalSizeY, cmp.Or(p.PhysicalSizeYUnit, "µm"))
	set('Z', p.PhysicalSizeZ, cmp.Or(p.PhysicalSizeZUnit, "µm"))
	set('T', p.TimeIncrement, cmp.Or(p.TimeIncrementUnit, "s"))
	if len(p.Channels) != channels {
		return c
	}
	for _, channel := range p.Channels {
		c.ChannelNames = append(c.ChannelNames, channel.Name)
		// The colour is RGBA in a signed integer.
		if rgba, err := strconv.ParseInt(channel.Color, 10, 64); err == nil {
			c.ChannelColors = append(c.ChannelColors, fmt.Sprintf("%06X", uint32(rgba)>>8))
		}
	}
	if strings.Join(c.ChannelNames, "") == "" {
		c.ChannelNames = nil
	}
	if len(c.ChannelColors) != channels {
		c.ChannelColors = nil
	}
	return c
}
