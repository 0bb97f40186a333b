//go:build !purego

#include "textflag.h"

// A tile is 16 bytes across, so each of its rows is one vector. A square of n vectors with n elements each is
// transposed by log2(n) rounds that zip the first half of the vectors with the second. The rounds go back and forth
// between the registers from V0 on and those from V16 on.
//
//	R0, R1  the target's next row and its stride
//	R2, R3  the source's tile and its stride
//	R4      the number of tiles left
//	R5      the source's next row

// ZIP interleaves the elements of a and b, whose arrangement is T, into low and high.
#define ZIP(T, a, b, low, high) \
	VZIP1 b.T, a.T, low.T; \
	VZIP2 b.T, a.T, high.T

// ZIP4 is a round on four vectors, from a to d into s to v.
#define ZIP4(T, a, b, c, d, s, t, u, v) \
	ZIP(T, a, c, s, t); \
	ZIP(T, b, d, u, v)

// ZIP8 is a round on eight vectors, from a to h into s to z.
#define ZIP8(T, a, b, c, d, e, f, g, h, s, t, u, v, w, x, y, z) \
	ZIP4(T, a, b, e, f, s, t, u, v); \
	ZIP4(T, c, d, g, h, w, x, y, z)

// ZIP16_UP is a round on the bytes of V0 to V15, into V16 to V31. ZIP16_DOWN goes the other way.
#define ZIP16_UP \
	ZIP8(B16, V0, V1, V2, V3, V8, V9, V10, V11, V16, V17, V18, V19, V20, V21, V22, V23); \
	ZIP8(B16, V4, V5, V6, V7, V12, V13, V14, V15, V24, V25, V26, V27, V28, V29, V30, V31)

#define ZIP16_DOWN \
	ZIP8(B16, V16, V17, V18, V19, V24, V25, V26, V27, V0, V1, V2, V3, V4, V5, V6, V7); \
	ZIP8(B16, V20, V21, V22, V23, V28, V29, V30, V31, V8, V9, V10, V11, V12, V13, V14, V15)

// LOAD_ROWS reads the next four rows of the source.
#define LOAD_ROWS(a, b, c, d) \
	VLD1.P (R5)(R3), [a.B16]; \
	VLD1.P (R5)(R3), [b.B16]; \
	VLD1.P (R5)(R3), [c.B16]; \
	VLD1.P (R5)(R3), [d.B16]

// STORE_ROWS writes the next four rows of the target, each from one vector.
#define STORE_ROWS(a, b, c, d) \
	VST1.P [a.B16], (R0)(R1); \
	VST1.P [b.B16], (R0)(R1); \
	VST1.P [c.B16], (R0)(R1); \
	VST1.P [d.B16], (R0)(R1)

// STORE_PAIR writes the next row of the target from two vectors.
#define STORE_PAIR(a, b) \
	FSTPQ (a, b), (R0); \
	ADD   R1, R0

// NEXT_TILE repeats from the label tile while tiles are left, and then returns.
#define NEXT_TILE \
	ADD  $16, R2; \
	SUBS $1, R4; \
	BGT  tile; \
	RET

// transpose1 has one square in a tile.
//
// func transpose1(dst *byte, dstStride int, src *byte, srcStride, tiles int)
TEXT ·transpose1(SB), NOSPLIT, $0-40
	MOVD dst+0(FP), R0
	MOVD dstStride+8(FP), R1
	MOVD src+16(FP), R2
	MOVD srcStride+24(FP), R3
	MOVD tiles+32(FP), R4

tile:
	MOVD R2, R5
	LOAD_ROWS(V0, V1, V2, V3)
	LOAD_ROWS(V4, V5, V6, V7)
	LOAD_ROWS(V8, V9, V10, V11)
	LOAD_ROWS(V12, V13, V14, V15)
	ZIP16_UP
	ZIP16_DOWN
	ZIP16_UP
	ZIP16_DOWN
	STORE_ROWS(V0, V1, V2, V3)
	STORE_ROWS(V4, V5, V6, V7)
	STORE_ROWS(V8, V9, V10, V11)
	STORE_ROWS(V12, V13, V14, V15)
	NEXT_TILE

// transpose2 has two squares in a tile, one above the other.
//
// func transpose2(dst *byte, dstStride int, src *byte, srcStride, tiles int)
TEXT ·transpose2(SB), NOSPLIT, $0-40
	MOVD dst+0(FP), R0
	MOVD dstStride+8(FP), R1
	MOVD src+16(FP), R2
	MOVD srcStride+24(FP), R3
	MOVD tiles+32(FP), R4

tile:
	MOVD R2, R5
	LOAD_ROWS(V0, V1, V2, V3)
	LOAD_ROWS(V4, V5, V6, V7)
	LOAD_ROWS(V8, V9, V10, V11)
	LOAD_ROWS(V12, V13, V14, V15)
	ZIP8(H8, V0, V1, V2, V3, V4, V5, V6, V7, V16, V17, V18, V19, V20, V21, V22, V23)
	ZIP8(H8, V8, V9, V10, V11, V12, V13, V14, V15, V24, V25, V26, V27, V28, V29, V30, V31)
	ZIP8(H8, V16, V17, V18, V19, V20, V21, V22, V23, V0, V1, V2, V3, V4, V5, V6, V7)
	ZIP8(H8, V24, V25, V26, V27, V28, V29, V30, V31, V8, V9, V10, V11, V12, V13, V14, V15)
	ZIP8(H8, V0, V1, V2, V3, V4, V5, V6, V7, V16, V17, V18, V19, V20, V21, V22, V23)
	ZIP8(H8, V8, V9, V10, V11, V12, V13, V14, V15, V24, V25, V26, V27, V28, V29, V30, V31)
	STORE_PAIR(F16, F24)
	STORE_PAIR(F17, F25)
	STORE_PAIR(F18, F26)
	STORE_PAIR(F19, F27)
	STORE_PAIR(F20, F28)
	STORE_PAIR(F21, F29)
	STORE_PAIR(F22, F30)
	STORE_PAIR(F23, F31)
	NEXT_TILE

// transpose4 has two squares in a tile, one above the other.
//
// func transpose4(dst *byte, dstStride int, src *byte, srcStride, tiles int)
TEXT ·transpose4(SB), NOSPLIT, $0-40
	MOVD dst+0(FP), R0
	MOVD dstStride+8(FP), R1
	MOVD src+16(FP), R2
	MOVD srcStride+24(FP), R3
	MOVD tiles+32(FP), R4

tile:
	MOVD R2, R5
	LOAD_ROWS(V0, V1, V2, V3)
	LOAD_ROWS(V4, V5, V6, V7)
	ZIP4(S4, V0, V1, V2, V3, V16, V17, V18, V19)
	ZIP4(S4, V4, V5, V6, V7, V20, V21, V22, V23)
	ZIP4(S4, V16, V17, V18, V19, V0, V1, V2, V3)
	ZIP4(S4, V20, V21, V22, V23, V4, V5, V6, V7)
	STORE_PAIR(F0, F4)
	STORE_PAIR(F1, F5)
	STORE_PAIR(F2, F6)
	STORE_PAIR(F3, F7)
	NEXT_TILE

// transpose8 has two squares in a tile, one above the other.
//
// func transpose8(dst *byte, dstStride int, src *byte, srcStride, tiles int)
TEXT ·transpose8(SB), NOSPLIT, $0-40
	MOVD dst+0(FP), R0
	MOVD dstStride+8(FP), R1
	MOVD src+16(FP), R2
	MOVD srcStride+24(FP), R3
	MOVD tiles+32(FP), R4

tile:
	MOVD R2, R5
	LOAD_ROWS(V0, V1, V2, V3)
	ZIP(D2, V0, V1, V16, V17)
	ZIP(D2, V2, V3, V18, V19)
	STORE_PAIR(F16, F18)
	STORE_PAIR(F17, F19)
	NEXT_TILE
