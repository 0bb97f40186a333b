package tiff

import (
	"context"
	"strings"
)

// Notes are the fields of a page that say what its values mean.
type Notes struct {
	// Text has the fields of free text that are not empty, under their names in lower case.
	Text map[string]string
	// Orientation is 1 if the first row is the top and the first column the left.
	Orientation int
	// Resolution has the pixels in a ResolutionUnit along x and y, or is nil.
	Resolution     []float64
	ResolutionUnit string
	// ColorMap has all reds, then all greens, then all blues.
	ColorMap []float64
	// NoData is GDAL's missing value as it is written, or "".
	NoData string
	// Items is GDAL's metadata.
	Items []Item
}

// Item is an entry of GDAL's metadata.
type Item struct {
	Name string `xml:"name,attr"`
	// Sample is the band, counted from 0, or "" for the whole image.
	Sample string `xml:"sample,attr"`
	// Role is "scale", "offset", "unittype" or "description" for the items that GDAL itself reads.
	Role   string `xml:"role,attr"`
	Domain string `xml:"domain,attr"`
	Value  string `xml:",chardata"`
}

var textTags = map[uint16]string{
	tagDocumentName: "document_name", tagImageDescription: "description", tagMake: "make", tagModel: "model", tagPageName: "page_name",
	tagSoftware: "software", tagDateTime: "datetime", tagArtist: "artist", tagCopyright: "copyright",
}

// Notes reads the page's notes.
func (p *Page) Notes(ctx context.Context) (*Notes, error) {
	d, err := p.directory(ctx)
	if err != nil {
		return nil, err
	}
	n := &Notes{
		Text:        map[string]string{},
		Orientation: d.integer(tagOrientation, 1),
		ColorMap:    d.numbers(tagColorMap),
		NoData:      strings.TrimSpace(d.text(d.field(tagGDALNoData))),
	}
	for tag, name := range textTags {
		if text := d.text(d.field(tag)); text != "" {
			n.Text[name] = text
		}
	}
	x, y := d.numbers(tagXResolution), d.numbers(tagYResolution)
	unit := map[int]string{2: "inch", 3: "centimeter"}[d.integer(tagResolutionUnit, 2)]
	if x != nil && y != nil && unit != "" {
		n.Resolution = []float64{x[0], y[0]}
		n.ResolutionUnit = unit
	}
	if text := d.text(d.field(tagGDALMetadata)); text != "" {
		var document struct {
			Items []Item `xml:"Item"`
		}
		if parseXML(text, &document) == nil {
			n.Items = document.Items
		} else {
			n.Text["gdal_metadata"] = text
		}
	}
	return n, d.err
}
