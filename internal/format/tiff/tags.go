package tiff

// The tags that are read.
const (
	tagNewSubfileType   = 254
	tagSubfileType      = 255
	tagImageWidth       = 256
	tagImageLength      = 257
	tagBitsPerSample    = 258
	tagCompression      = 259
	tagPhotometric      = 262
	tagFillOrder        = 266
	tagDocumentName     = 269
	tagImageDescription = 270
	tagMake             = 271
	tagModel            = 272
	tagStripOffsets     = 273
	tagOrientation      = 274
	tagSamplesPerPixel  = 277
	tagRowsPerStrip     = 278
	tagStripByteCounts  = 279
	tagXResolution      = 282
	tagYResolution      = 283
	tagPlanarConfig     = 284
	tagPageName         = 285
	tagT4Options        = 292
	tagResolutionUnit   = 296
	tagSoftware         = 305
	tagDateTime         = 306
	tagArtist           = 315
	tagPredictor        = 317
	tagColorMap         = 320
	tagTileWidth        = 322
	tagTileLength       = 323
	tagTileOffsets      = 324
	tagTileByteCounts   = 325
	tagSubIFDs          = 330
	tagExtraSamples     = 338
	tagSampleFormat     = 339
	tagJPEGTables       = 347
	tagYCbCrSubsampling = 530
	tagImageDepth       = 32997
	tagTileDepth        = 32998
	tagCopyright        = 33432
	tagModelPixelScale  = 33550
	tagMetaMorphPlanes  = 33629
	tagModelTiepoint    = 33922
	tagModelTransform   = 34264
	tagLSMInfo          = 34412
	tagGeoKeyDirectory  = 34735
	tagGeoDoubleParams  = 34736
	tagGeoASCIIParams   = 34737
	tagGDALMetadata     = 42112
	tagGDALNoData       = 42113
	tagImageJByteCounts = 50838
	tagImageJMetadata   = 50839
	tagRPCCoefficients  = 50844
)

// Values of [Format.Compression].
const (
	Uncompressed  = 1
	Fax3          = 3
	Fax4          = 4
	LZW           = 5
	JPEG          = 7
	Deflate       = 8
	PackBits      = 32773
	OldDeflate    = 32946
	AperioYCbCr   = 33003
	LossyJPEG2000 = 33004
	AperioRGB     = 33005
	JPEG2000      = 34712
	LERC          = 34887
	LZMA          = 34925
	OldZstd       = 34926
	OldWebP       = 34927
	PNG           = 34933
	Zstd          = 50000
	WebP          = 50001
	JPEGXL        = 50002
	PixtiffZlib   = 50013
	DNGJPEGXL     = 52546
)

// unassociatedAlpha is the extra sample that is an opacity by which the colours are not multiplied.
const unassociatedAlpha = 2

// Values of [Format.Predictor].
const (
	NoPredictor    = 1
	Horizontal     = 2
	FloatPredictor = 3
)

// Values of [Format.Photometric].
const (
	RGB       = 2
	Separated = 5
	YCbCr     = 6
)

// Values of [Format.SampleFormat].
const (
	Unsigned = 1
	Signed   = 2
	Float    = 3
	Untyped  = 4
	Complex  = 6
)
