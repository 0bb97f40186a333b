package tiff

import (
	"encoding/binary"
	"encoding/xml"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf16"
)

// xmlAttribute returns a space and an attribute, or "" for an empty value.
func xmlAttribute(name, value string) string {
	if value == "" {
		return ""
	}
	var escaped strings.Builder
	_ = xml.EscapeText(&escaped, []byte(value)) // a Builder takes all
	return " " + name + `="` + escaped.String() + `"`
}

// color returns that of a channel as 0xRRGGBB.
func (s Stack) color(channel int) (rgb uint32, ok bool) {
	if s.ChannelColors == nil {
		return 0, false
	}
	n, err := strconv.ParseUint(s.ChannelColors[channel], 16, 24)
	return uint32(n), err == nil
}

func (s Stack) pixelType() string {
	if s.SampleFormat == Float {
		return map[int]string{32: "float", 64: "double"}[s.Bits]
	}
	return fmt.Sprint(map[int]string{Unsigned: "uint", Signed: "int"}[s.SampleFormat], s.Bits)
}

func (s Stack) omeXML() string {
	const schema = "http://www.openmicroscopy.org/Schemas/OME/2016-06"
	order := "TZC"
	if s.KeepsOrder() {
		order = s.Order
	}
	var b strings.Builder
	fmt.Fprintf(&b, `<?xml version="1.0" encoding="UTF-8"?><OME xmlns="%[1]s" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance" `+
		`xsi:schemaLocation="%[1]s %[1]s/ome.xsd" Creator="gozarr"><Image ID="Image:0"%s>`, schema, xmlAttribute("Name", s.Name))
	fmt.Fprintf(&b, `<Pixels ID="Pixels:0" DimensionOrder="XY%c%c%c" Type="%s" BigEndian="false" Interleaved="%t"`,
		order[2], order[1], order[0], s.pixelType(), s.Samples > 1)
	fmt.Fprintf(&b, ` SizeX="%d" SizeY="%d" SizeZ="%d" SizeC="%d" SizeT="%d"`, s.Width, s.Height, s.Z, s.C*s.Samples, s.T)
	for _, letter := range []byte("XYZT") {
		step, ok := s.Steps[letter]
		name, unit := "PhysicalSize"+string(letter), "µm"
		switch {
		case !ok:
			continue
		case letter == 'T':
			name, unit = "TimeIncrement", "s"
		case step.Unit == "":
			unit = "pixel"
		}
		fmt.Fprintf(&b, ` %[1]s="%v" %[1]sUnit="%[3]s"`, name, step.Size, unit)
	}
	b.WriteString(">")
	for c := range s.C {
		fmt.Fprintf(&b, `<Channel ID="Channel:0:%d" SamplesPerPixel="%d"`, c, s.Samples)
		if s.ChannelNames != nil {
			b.WriteString(xmlAttribute("Name", s.ChannelNames[c]))
		}
		if rgb, ok := s.color(c); ok {
			fmt.Fprintf(&b, ` Color="%d"`, int32(rgb<<8|0xff))
		}
		b.WriteString("/>")
	}
	if planes := s.T * s.Z * s.C; s.isStoredInOrder() || !s.KeepsOrder() {
		fmt.Fprintf(&b, `<TiffData IFD="0" PlaneCount="%d"/>`, planes)
	} else {
		for i := range planes {
			fmt.Fprintf(&b, `<TiffData IFD="%d" FirstT="%d" FirstZ="%d" FirstC="%d" PlaneCount="1"/>`, i, i/s.C/s.Z, i/s.C%s.Z, i%s.C)
		}
	}
	b.WriteString("</Pixels></Image></OME>")
	return b.String()
}

// imageJEntries describe the stack once more, for ImageJ without Bio-Formats, which knows no OME-XML. As in Micro-Manager's
// files, its description is the second: ImageJ heeds the last, and other readers the first.
func (s Stack) imageJEntries() []entry {
	if s.Samples > 1 && (s.Samples != 3 || s.Bits != 8) {
		return nil // ImageJ makes channels of such samples, and so counts them in its own way
	}
	var b strings.Builder
	fmt.Fprintf(&b, "ImageJ=1.11a\nimages=%d\nchannels=%d\nslices=%d\nframes=%d\nhyperstack=true\n", s.T*s.Z*s.C, s.C, s.Z, s.T)
	if s.C > 1 && s.Samples == 1 {
		b.WriteString("mode=composite\n")
	}
	if s.Steps['X'].Unit != "" && s.Steps['Y'].Unit != "" {
		b.WriteString("unit=micron\n")
		if step := s.Steps['Z']; step.Unit != "" {
			fmt.Fprintf(&b, "spacing=%v\n", step.Size)
		}
	}
	if step, ok := s.Steps['T']; ok {
		fmt.Fprintf(&b, "finterval=%v\n", step.Size)
	}
	return append([]entry{textEntry(tagImageDescription, b.String())}, s.imageJMetadata()...)
}

// imageJMetadata has the name of each plane's channel and the colours of the channels, in the form that imageJBlocks reads.
func (s Stack) imageJMetadata() []entry {
	const mostLabelBytes = 16 << 20
	header := appendWord(nil, imageJMagic, 4)
	var blocks []byte
	var sizes []int
	planes, nameBytes := s.T*s.Z*s.C, len(strings.Join(s.ChannelNames, ""))
	if nameBytes > 0 && planes <= maxListedPlanes && nameBytes <= mostLabelBytes/(s.T*s.Z) {
		header = appendWord(appendWord(header, imageJLabels, 4), int64(planes), 4)
		for i := range planes {
			units := utf16.Encode([]rune(s.ChannelNames[i%s.C]))
			blocks, _ = binary.Append(blocks, binary.LittleEndian, units) // which fails only for other types
			sizes = append(sizes, 2*len(units))
		}
	}
	const mostLookups = 1024
	if s.ChannelColors != nil && s.C > 1 && s.C <= mostLookups && s.Samples == 1 {
		header = appendWord(appendWord(header, imageJLookups, 4), int64(s.C), 4)
		for c := range s.C {
			rgb, ok := s.color(c)
			if !ok {
				rgb = 0xffffff
			}
			for _, shift := range []int{16, 8, 0} {
				for level := range uint32(256) {
					blocks = append(blocks, byte(level*(rgb>>shift&0xff)/255))
				}
			}
			sizes = append(sizes, 3*256)
		}
	}
	if sizes == nil {
		return nil
	}
	return []entry{
		numberEntry(tagImageJByteCounts, kindLong, append([]int{len(header)}, sizes...)...),
		{tagImageJMetadata, kindByte, len(header) + len(blocks), append(header, blocks...)},
	}
}
