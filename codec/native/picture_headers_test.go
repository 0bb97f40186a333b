package native

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/gozarr/zarr/internal/testing/testenv"
)

// structClaims returns C expressions that hold if a Go struct has the layout of a C type.
// members names the C member of each field that has a name, in order.
func structClaims[T any](cType, members string) []string {
	goType := reflect.TypeFor[T]()
	claims := []string{fmt.Sprintf("sizeof(%s) == %d", cType, goType.Size())}
	if goType.Kind() != reflect.Struct {
		return claims
	}
	names := strings.Fields(members)
	for _, field := range reflect.VisibleFields(goType) {
		if field.Name == "_" || field.Anonymous {
			continue
		}
		claims = append(claims, fmt.Sprintf("offsetof(%s, %s) == %d && sizeof(((%[1]s *)0)->%[2]s) == %[4]d",
			cType, names[0], field.Offset, field.Type.Size()))
		names = names[1:]
	}
	return claims
}

func constantClaims(values map[string]int) (claims []string) {
	for name, value := range values {
		claims = append(claims, fmt.Sprintf("%s == %d", name, value))
	}
	return claims
}

// checkClaims compiles the claims with the system's headers and with the newest. pattern finds a header under a prefix.
func checkClaims(t *testing.T, pattern, includes string, claims ...[]string) {
	source := "#include <stddef.h>\n" + includes + "\n"
	for _, list := range claims {
		for _, claim := range list {
			source += fmt.Sprintf("_Static_assert(%s, %[1]q);\n", claim)
		}
	}
	compile := func(t *testing.T, prefix string) {
		headers, _ := filepath.Glob(filepath.Join(prefix, "include", pattern))
		if len(headers) == 0 {
			testenv.Missing(t, "the header "+pattern+" under "+prefix)
		}
		cmd := exec.CommandContext(t.Context(), testenv.Program(t, "cc"), "-fsyntax-only", "-xc",
			"-I", filepath.Dir(headers[0]), "-I", filepath.Join(prefix, "include"), "-")
		cmd.Stdin, cmd.Stderr = strings.NewReader(source), os.Stderr
		if err := cmd.Run(); err != nil {
			t.Error(err)
		}
	}
	t.Run("system", func(t *testing.T) { compile(t, "/usr") })
	t.Run("newest", func(t *testing.T) { compile(t, testenv.Prefix(t, "formats")) })
}

func TestHeadersOfOpenJPEG(t *testing.T) {
	checkClaims(t, "openjpeg-*/openjpeg.h", "#include <openjpeg.h>",
		structClaims[opjImage]("opj_image_t", "x1 y1 numcomps comps"),
		structClaims[opjComponent]("opj_image_comp_t", "dx dy w h prec sgnd data"),
		structClaims[opjComponentParameters]("opj_image_cmptparm_t", "dx dy w h prec sgnd"),
		structClaims[opjDecoderParameters]("opj_dparameters_t", ""),
		structClaims[opjEncoderParameters]("opj_cparameters_t", `cp_disto_alloc cp_fixed_quality csty prog_order
			tcp_numlayers tcp_distoratio numresolution irreversible res_spec prcw_init prch_init tcp_mct`),
		constantClaims(map[string]int{
			"OPJ_CODEC_J2K": opjCodecJ2K, "OPJ_CODEC_JP2": opjCodecJP2, "OPJ_RPCL": opjRPCL, "OPJ_J2K_MAXRLVLS": opjMaxResolutions,
			"OPJ_CLRSPC_UNSPECIFIED": opjUnspecified, "OPJ_CLRSPC_SRGB": opjSRGB, "OPJ_CLRSPC_GRAY": opjGray,
			"OPJ_CLRSPC_SYCC": opjSYCC, "OPJ_CLRSPC_EYCC": opjEYCC, "OPJ_CLRSPC_CMYK": opjCMYK,
		}))
}

func TestHeadersOfLibjxl(t *testing.T) {
	checkClaims(t, "jxl/decode.h", "#include <jxl/decode.h>\n#include <jxl/encode.h>\n"+
		// Version 0.7 has no JxlBitDepth, so there the claims about it are true of a copy.
		"#if JPEGXL_MAJOR_VERSION == 0 && JPEGXL_MINOR_VERSION == 7\n"+
		"typedef struct { int type, bits, exponent; } JxlBitDepth;\nenum { JXL_BIT_DEPTH_FROM_CODESTREAM = 1 };\n#endif",
		structClaims[jxlBasicInfo]("JxlBasicInfo", `xsize ysize bits_per_sample exponent_bits_per_sample uses_original_profile
			have_preview have_animation num_color_channels num_extra_channels alpha_bits alpha_exponent_bits
			preview.xsize preview.ysize animation.tps_numerator animation.tps_denominator animation.have_timecodes`),
		structClaims[jxlPixelFormat]("JxlPixelFormat", "num_channels data_type endianness"),
		structClaims[jxlBitDepth]("JxlBitDepth", "type"),
		structClaims[jxlChannelInfo]("JxlExtraChannelInfo", "bits_per_sample exponent_bits_per_sample"),
		structClaims[jxlFrameHeader]("JxlFrameHeader", "duration"),
		structClaims[jxlColorEncoding]("JxlColorEncoding", "color_space white_point primaries transfer_function rendering_intent"),
		constantClaims(map[string]int{
			"JXL_TYPE_FLOAT": jxlFloat, "JXL_TYPE_UINT8": jxlUint8, "JXL_TYPE_UINT16": jxlUint16, "JXL_TYPE_FLOAT16": jxlFloat16,
			"JXL_LITTLE_ENDIAN": jxlLittleEndian, "JXL_BIT_DEPTH_FROM_CODESTREAM": jxlDepthOfCodestream,
			"JXL_CHANNEL_OPTIONAL": jxlOptionalChannel, "JXL_DEC_SUCCESS": jxlSuccess, "JXL_ENC_SUCCESS": jxlSuccess,
			"JXL_DEC_NEED_MORE_INPUT": jxlNeedsInput, "JXL_DEC_NEED_IMAGE_OUT_BUFFER": jxlNeedsImageBuffer,
			"JXL_DEC_BASIC_INFO": jxlHasBasicInfo, "JXL_DEC_COLOR_ENCODING": jxlHasColorEncoding, "JXL_DEC_FULL_IMAGE": jxlHasFullImage,
			"JXL_ENC_NEED_MORE_OUTPUT": jxlNeedsOutput, "JXL_ENC_FRAME_SETTING_EFFORT": jxlOptionEffort,
			"JXL_ENC_FRAME_SETTING_DECODING_SPEED": jxlOptionDecodingSpeed, "JXL_ENC_FRAME_SETTING_KEEP_INVISIBLE": jxlOptionKeepInvisible,
			"JXL_COLOR_SPACE_RGB": jxlRGB, "JXL_COLOR_SPACE_GRAY": jxlGray, "JXL_WHITE_POINT_D65": jxlWhiteD65,
			"JXL_RENDERING_INTENT_RELATIVE": jxlRelativeIntent,
			"JXL_PRIMARIES_SRGB":            jxlPrimariesSRGB, "JXL_PRIMARIES_2100": jxlPrimaries["bt2100"], "JXL_PRIMARIES_P3": jxlPrimaries["p3"],
			"JXL_TRANSFER_FUNCTION_LINEAR": jxlTransferLinear, "JXL_TRANSFER_FUNCTION_SRGB": jxlTransferSRGB,
			"JXL_TRANSFER_FUNCTION_709": jxlTransfers["bt709"], "JXL_TRANSFER_FUNCTION_PQ": jxlTransfers["pq"],
			"JXL_TRANSFER_FUNCTION_DCI": jxlTransfers["dci"], "JXL_TRANSFER_FUNCTION_HLG": jxlTransfers["hlg"],
		}))
}
