package jpegxl

import (
	"errors"
	"fmt"
)

// Image holds the facts of an image's header on which those of its frames depend.
type Image struct {
	// Height and Width are those that [Size] returns.
	Height, Width int64
	// PreviewHeight and PreviewWidth are 0 unless the first frame is a preview.
	PreviewHeight, PreviewWidth int64
	ExtraChannels               int
	XYB, Animated, HasTimecodes bool
}

const (
	// A frame may have twice the pixels of its image, and the spare ones: patches are gathered in a frame of their own.
	sparePixels = 1 << 16
	// maxLayers limits the frames that make up one picture.
	maxLayers = 16
)

// CheckPicture checks the frames at the start of src, up to the first that is shown.
// first is true if they are the first of the codestream.
func (m Image) CheckPicture(src []byte, first bool) error {
	for layer := range maxLayers {
		r, canvas := &reader{src: src}, m
		isPreview := first && layer == 0 && m.PreviewWidth > 0
		if isPreview {
			canvas.Height, canvas.Width = m.PreviewHeight, m.PreviewWidth
		}
		f := canvas.readFrame(r)
		if err := r.err(); err != nil {
			return err
		}
		// Rows and columns are padded, so a thin frame costs more than its pixels.
		const padding = 32
		if f.height == 0 || f.width == 0 || (f.height+padding)*(f.width+padding) > 2*(m.Height+padding)*(m.Width+padding)+sparePixels {
			return fmt.Errorf("an image of %d by %d pixels has a frame of %d by %d", m.Height, m.Width, f.height, f.width)
		}
		if f.isShown() && !isPreview {
			return nil
		}
		var err error
		if src, err = f.skipRest(r); err != nil {
			return err
		}
	}
	return fmt.Errorf("a picture is made of more than %d frames", maxLayers)
}

// The types of frame.
const (
	regular = iota
	lowFrequency
	referenceOnly
	skipProgressive
)

type frame struct {
	kind             int64
	height, width    int64
	modular, last    bool
	duration, passes int64
	groupSize        int64
	// shrink is the base 2 logarithm of the factor by which the stored frame is smaller.
	shrink int64
	// plain is true if the header is a single bit.
	plain bool
	// replaces is true if the frame covers the image and is not blended.
	replaces bool
}

func (f *frame) isLayer() bool { return f.kind == regular || f.kind == skipProgressive }

func (f *frame) isShown() bool { return f.isLayer() && (f.last || f.duration > 0) }

// readFrame reads a frame's header up to the flag that marks the last frame.
func (m Image) readFrame(r *reader) frame {
	f := frame{height: m.Height, width: m.Width, passes: 1, groupSize: 256}
	if r.flag() {
		f.plain, f.last = true, true
		return f
	}
	f.kind = r.bits(2)
	f.modular = r.flag()
	m.readSampling(r, &f)
	if f.kind != referenceOnly {
		f.passes = readPasses(r)
	}
	covers := true
	if f.kind == lowFrequency {
		f.shrink += 3 * (1 + r.bits(2))
	} else if r.flag() {
		covers = m.readCrop(r, &f)
	}
	if !f.isLayer() {
		return f
	}
	f.replaces = m.readBlending(r, covers)
	for range m.ExtraChannels {
		m.readBlending(r, covers)
	}
	if m.Animated {
		f.duration = r.choice(field{{0, 0}, {1, 0}, {0, 8}, {0, 32}})
		if m.HasTimecodes {
			r.skip(32)
		}
	}
	f.last = r.flag()
	return f
}

func (m Image) readSampling(r *reader, f *frame) {
	const usesLowFrequencyFrame = 32
	flags := r.long()
	isYCbCr := !m.XYB && r.flag()
	if flags&usesLowFrequencyFrame == 0 {
		if isYCbCr {
			r.skip(3 * 2)
		}
		f.shrink = r.bits(2)
		r.skip(2 * m.ExtraChannels)
	}
	if f.modular {
		f.groupSize = 128 << r.bits(2)
	} else if m.XYB {
		r.skip(2 * 3) // scales of quantization
	}
}

func readPasses(r *reader) int64 {
	passes := r.choice(field{{1, 0}, {2, 0}, {3, 0}, {4, 3}})
	if passes > 1 {
		steps := r.choice(field{{0, 0}, {1, 0}, {2, 0}, {3, 1}})
		r.skip(2 * int(passes-1+steps))
		for range steps {
			r.choice(field{{0, 0}, {1, 0}, {2, 0}, {0, 3}})
		}
	}
	return passes
}

// readCrop reads the size of a frame, and reports whether it covers the image.
func (m Image) readCrop(r *reader, f *frame) bool {
	extent := field{{0, 8}, {256, 11}, {2304, 14}, {18688, 30}}
	signed := func(n int64) int64 { return n>>1 ^ -(n & 1) }
	var left, top int64
	if f.kind != referenceOnly {
		left = signed(r.choice(extent))
		top = signed(r.choice(extent))
	}
	f.width = r.choice(extent)
	f.height = r.choice(extent)
	return left <= 0 && top <= 0 && left+f.width >= m.Width && top+f.height >= m.Height
}

// readBlending reports whether a channel of a frame replaces all that lies below it.
func (m Image) readBlending(r *reader, covers bool) bool {
	const replace, blend, weightedAdd, multiply = 0, 2, 3, 4
	mode := r.choice(field{{0, 0}, {1, 0}, {2, 0}, {3, 2}})
	usesAlpha := m.ExtraChannels > 0 && (mode == blend || mode == weightedAdd)
	if usesAlpha {
		r.choice(field{{0, 0}, {1, 0}, {2, 0}, {3, 3}})
	}
	if usesAlpha || mode == multiply {
		r.skip(1) // whether to clamp
	}
	if mode == replace && covers {
		return true
	}
	r.skip(2) // the frame below
	return false
}

// skipRest returns what follows a frame whose start readFrame has read.
func (f *frame) skipRest(r *reader) ([]byte, error) {
	extended := !f.plain && f.skipHeader(r)
	if permuted := r.flag(); extended || permuted {
		return nil, fmt.Errorf("a hidden frame has extensions or reordered groups: %w", errors.ErrUnsupported)
	}
	r.align()
	groups := func(size int64) int64 { return ((f.height-1)>>f.shrink/size + 1) * ((f.width-1)>>f.shrink/size + 1) }
	sections := groups(f.groupSize) * f.passes
	if sections > 1 {
		sections += 2 + groups(8*f.groupSize)
	}
	var size int64
	for ; sections > 0 && r.err() == nil; sections-- {
		size += r.choice(field{{0, 10}, {1024, 14}, {17408, 22}, {4211712, 30}})
	}
	r.align()
	end := int64(r.at/8) + size
	if end > int64(len(r.src)) {
		return nil, ErrCut
	}
	return r.src[end:], nil
}

// skipHeader reads the rest of the header. It stops and reports true at an extension.
func (f *frame) skipHeader(r *reader) bool {
	if f.kind != lowFrequency && !f.last {
		slot := r.bits(2)
		if f.kind == referenceOnly || f.replaces && (f.duration == 0 || slot != 0) {
			r.skip(1) // whether it is saved before the colour transform
		}
	}
	name := r.choice(field{{0, 0}, {0, 4}, {16, 5}, {48, 10}})
	r.skip(8 * int(name))
	if !r.flag() {
		f.skipFilters(r)
		if r.long() != 0 {
			return true
		}
	}
	return r.long() != 0
}

// skipFilters skips the weights of the smoothing filter and of the one that preserves edges.
func (f *frame) skipFilters(r *reader) {
	const half = 16
	custom := func(weights int) {
		if r.flag() {
			r.skip(weights * half)
		}
	}
	if r.flag() {
		custom(6)
	}
	switch iterations := r.bits(2); {
	case iterations == 0:
	case f.modular:
		custom(5)
		custom(3)
		r.skip(half)
	default:
		custom(8)
		custom(5)
		custom(4)
	}
}
