package appending

import (
	"fmt"
	"path"
	"strings"

	"github.com/gozarr/zarr/dataset/internal/matching"
	"github.com/gozarr/zarr/internal/format/convention"
)

// allowRounding lets the values of some arrays be rounded, if that was asked for.
//
// The coordinate of the axis and its bounds stay exact, since steps are known by them. Other
// coordinates may only lose the digits of a longer float, which moves no point onto a neighbour's place.
func (c *checker) allowRounding(pairs []*pairing) {
	if !c.Feed.Round {
		return
	}
	roles := convention.New(c.targetTree.Metadata()).Roles()
	exact := map[string]bool{}
	for _, n := range c.to.Nodes {
		if !matching.IsCoordinate(n, c.axis.Name) {
			continue
		}
		exact[n.Path] = true
		for _, bounds := range matching.BoundsOf(n) {
			exact[bounds] = true
		}
	}
	for _, p := range pairs {
		isData := roles[p.path] == convention.Data && !matching.IsCoordinate(p.target, path.Base(p.target.Path))
		if p.converter != nil && !exact[p.target.Path] && (isData || p.converter.OnlyNarrowsFloats()) {
			p.converter.AllowRounding()
		}
	}
}

// roundingErrors returns a sentence for each array of which a checked value was rounded.
func roundingErrors(pairs []*pairing) (sentences []string) {
	for _, p := range pairs {
		if p.converter == nil || p.converter.LargestError() == 0 {
			continue
		}
		units, _ := p.target.Attrs["units"].(string)
		largest := strings.TrimSpace(fmt.Sprintf("%.3g %s", p.converter.LargestError(), units))
		sentence := "the values are rounded to the target's precision; the largest error is " + largest
		if p.axis < 0 {
			sentence = "the values equal the target's only when rounded to its precision; the largest error is " + largest
		}
		if p.path != "" {
			sentence = p.path + ": " + sentence
		}
		sentences = append(sentences, sentence)
	}
	return sentences
}
