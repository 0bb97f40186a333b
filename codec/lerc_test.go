//go:build native

package codec_test

import "testing"

func init() {
	shape := []int{9, 11, 3}
	addSamples(3, "float32", shape, "imagecodecs_lerc", `imagecodecs_lerc {"version":6,"planar":true}`)
	addSamples(2, "<i2", shape, `imagecodecs_lerc {"compression":"zstd"}`, `imagecodecs_lerc {"compression":"deflate"}`,
		"imagecodecs_wavpack", `imagecodecs_wavpack {"channels":true}`, "wavpack")
	addSamples(3, "float32", shape, `imagecodecs_wavpack {"channels":true,"level":4}`)
	addSamples(3, "uint8", shape, "imagecodecs_jpegls")
	addSamples(2, "<u2", []int{9, 33}, "imagecodecs_jpegls")
}

func TestPythonAndGoSwapLercJPEGLSAndWavPack(t *testing.T) { swapWithPython(t, "codecs", "peer_lerc") }
