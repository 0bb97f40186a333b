// Package tiffstore shows a TIFF file as a group with an array for each image series.
//
// A strip or a tile is a chunk, and a predictor or a compression is a codec. Those that only
// the packages imagecodecs and native have are found by name, so a program that needs them must import those.
package tiffstore

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/gozarr/zarr/internal/format/metadata"
	"github.com/gozarr/zarr/internal/format/tiff"
	"github.com/gozarr/zarr/internal/virtual"
)

// Recognize reports whether a file that begins with head is a TIFF.
func Recognize(head []byte) bool { return tiff.Recognize(head) }

// Open reads the directories of a TIFF file.
func Open(ctx context.Context, file *virtual.File) (virtual.Source, error) {
	parsed, err := tiff.Open(ctx, file)
	if err != nil {
		return nil, err
	}
	contents, err := parsed.Contents(ctx)
	if err != nil {
		return nil, err
	}
	root := &virtual.Node{}
	if contents.OMEXML != "" {
		root.SetAttribute("ome_xml", contents.OMEXML)
	}
	if contents.Misdescribed {
		root.Notef("the description of the stack is damaged, is in another file or does not fit the pages, so they are shown as they are stored; some may be missing")
	}
	if contents.LeftOut > 0 {
		root.Notef("pages that are reduced versions of others, or belong to no series, are left out: %d of %d", contents.LeftOut, len(parsed.Pages))
	}
	if contents.HasSubIFDs {
		root.Notef("the images in SubIFDs, which are usually reduced versions, are left out")
	}
	var place *placement
	if first := contents.Series[0]; first.Err == nil {
		place, err = placementOf(ctx, first)
		if err != nil {
			return nil, err
		}
	}
	for i, s := range contents.Series {
		member := series{Series: s, name: strconv.Itoa(i), file: file, bigEndian: parsed.BigEndian, omeXML: contents.OMEXML, place: place}
		root.Members = append(root.Members, virtual.Member{Name: member.name, Load: member.load})
	}
	root.Members = append(root.Members, place.coordinates()...)
	return root, nil
}

// series is an image series in its file.
type series struct {
	*tiff.Series
	name      string
	file      *virtual.File
	bigEndian bool
	omeXML    string
	// place is the georeferencing of the file's first series, or nil.
	place *placement
}

func (s series) load(ctx context.Context) (*virtual.Node, error) {
	if s.Err != nil {
		return nil, s.Err
	}
	dtype, err := sampleType(s.First.Layout)
	if err != nil {
		return nil, err
	}
	array, err := s.array(ctx, metadata.Spec{Shape: s.Shape, DType: dtype, Dims: axisNames(s.Axes)})
	if err != nil {
		return nil, err
	}
	node := &virtual.Node{Array: array}
	if err := s.describe(ctx, node); err != nil {
		return nil, err
	}
	return node, nil
}

// array describes the values as runs if every page is in one piece, and otherwise by segments.
func (s series) array(ctx context.Context, spec metadata.Spec) (*virtual.Array, error) {
	plain := spec
	plain.Codecs = plainCodecs(s.bigEndian)
	if s.Run != 0 {
		return virtual.Contiguous(s.file, s.Run, plain)
	}
	starts := make([]int64, len(s.Pages))
	for i, page := range s.Pages {
		if page != nil {
			starts[i] = page.Run(ctx)
		}
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		if starts[i] == 0 {
			return s.segmented(ctx, spec)
		}
	}
	return pageRuns{s.file, starts, s.First.Bytes()}.array(plain)
}

// axisNames spells tifffile's letters in lower case, and numbers those that occur twice.
func axisNames(letters string) []string {
	names := make([]string, len(letters))
	for i := range names {
		letter := letters[i : i+1]
		names[i] = strings.ToLower(letter)
		if strings.Count(letters, letter) > 1 {
			names[i] += fmt.Sprint(strings.Count(letters[:i], letter))
		}
	}
	return names
}
