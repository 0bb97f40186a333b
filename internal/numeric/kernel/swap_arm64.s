//go:build !purego

#include "textflag.h"

// func permute(dst, src *byte, n int, order *[16]byte)
TEXT ·permute(SB), NOSPLIT, $0-32
	MOVD dst+0(FP), R0
	MOVD src+8(FP), R1
	MOVD n+16(FP), R2
	MOVD order+24(FP), R3
	VLD1 (R3), [V2.B16]

pair:
	VLD1.P 32(R1), [V0.B16, V1.B16]
	VTBL   V2.B16, [V0.B16], V0.B16
	VTBL   V2.B16, [V1.B16], V1.B16
	VST1.P [V0.B16, V1.B16], 32(R0)
	SUBS   $32, R2
	BGT    pair
	RET
