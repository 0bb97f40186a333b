//go:build !purego

#include "textflag.h"

// Every function here works on groups of 16 elements, which fill one vector of each plane.
//
//	R0         the next element
//	R2         the number of elements left
//	R4 to R11  the next byte of each plane
//	V0 to V7   a vector of each plane

// PLANES loads the planes' addresses from the array at R1.
#define PLANES2 \
	LDP (R1), (R4, R5)

#define PLANES4 \
	PLANES2; \
	LDP 16(R1), (R6, R7)

#define PLANES8 \
	PLANES4; \
	LDP 32(R1), (R8, R9); \
	LDP 48(R1), (R10, R11)

#define LOAD2 \
	VLD1.P 16(R4), [V0.B16]; \
	VLD1.P 16(R5), [V1.B16]

#define LOAD4 \
	LOAD2; \
	VLD1.P 16(R6), [V2.B16]; \
	VLD1.P 16(R7), [V3.B16]

#define LOAD8 \
	LOAD4; \
	VLD1.P 16(R8), [V4.B16]; \
	VLD1.P 16(R9), [V5.B16]; \
	VLD1.P 16(R10), [V6.B16]; \
	VLD1.P 16(R11), [V7.B16]

#define STORE2 \
	VST1.P [V0.B16], 16(R4); \
	VST1.P [V1.B16], 16(R5)

#define STORE4 \
	STORE2; \
	VST1.P [V2.B16], 16(R6); \
	VST1.P [V3.B16], 16(R7)

#define STORE8 \
	STORE4; \
	VST1.P [V4.B16], 16(R8); \
	VST1.P [V5.B16], 16(R9); \
	VST1.P [V6.B16], 16(R10); \
	VST1.P [V7.B16], 16(R11)

// BACK moves all addresses by R3 elements, a negative number.
#define BACK2 \
	ADD R3<<1, R0; \
	ADD R3, R4; \
	ADD R3, R5

#define BACK4 \
	BACK2; \
	ADD R3<<1, R0; \
	ADD R3, R6; \
	ADD R3, R7

#define BACK8 \
	BACK4; \
	ADD R3<<2, R0; \
	ADD R3, R8; \
	ADD R3, R9; \
	ADD R3, R10; \
	ADD R3, R11

// NEXT_GROUP repeats from the label group until no element is left, and then returns.
// If less than a group is left, it steps back, so that the last group overlaps the one before.
#define NEXT_GROUP(back) \
	SUB  $16, R2; \
	SUBS $16, R2, R3; \
	BGE  group; \
	CBZ  R2, done; \
	back; \
	MOVD $16, R2; \
	B    group; \
done: \
	RET

// READ8 splits 8-byte elements into V0 to V7. A load of four vectors leaves bytes k and k+4 in turn in the k-th.
#define READ8 \
	VLD4.P 64(R0), [V16.B16, V17.B16, V18.B16, V19.B16]; \
	VLD4.P 64(R0), [V20.B16, V21.B16, V22.B16, V23.B16]; \
	VUZP1  V20.B16, V16.B16, V0.B16; \
	VUZP1  V21.B16, V17.B16, V1.B16; \
	VUZP1  V22.B16, V18.B16, V2.B16; \
	VUZP1  V23.B16, V19.B16, V3.B16; \
	VUZP2  V20.B16, V16.B16, V4.B16; \
	VUZP2  V21.B16, V17.B16, V5.B16; \
	VUZP2  V22.B16, V18.B16, V6.B16; \
	VUZP2  V23.B16, V19.B16, V7.B16

// WRITE8 undoes READ8.
#define WRITE8 \
	VZIP1  V4.B16, V0.B16, V16.B16; \
	VZIP1  V5.B16, V1.B16, V17.B16; \
	VZIP1  V6.B16, V2.B16, V18.B16; \
	VZIP1  V7.B16, V3.B16, V19.B16; \
	VZIP2  V4.B16, V0.B16, V20.B16; \
	VZIP2  V5.B16, V1.B16, V21.B16; \
	VZIP2  V6.B16, V2.B16, V22.B16; \
	VZIP2  V7.B16, V3.B16, V23.B16; \
	VST4.P [V16.B16, V17.B16, V18.B16, V19.B16], 64(R0); \
	VST4.P [V20.B16, V21.B16, V22.B16, V23.B16], 64(R0)

// BIT_MASKS selects every second field of 1, 2 and 4 bits in V29, V30 and V31.
#define BIT_MASKS \
	VMOVI $0x55, V29.B16; \
	VMOVI $0x33, V30.B16; \
	VMOVI $0x0f, V31.B16

// EXCHANGE swaps the odd fields of a with the even fields of b, like exchange in words.go.
#define EXCHANGE(a, b, width, even) \
	VUSHR $width, a.B16, V24.B16; \
	VSHL  $width, b.B16, V25.B16; \
	VBIT  even.B16, V24.B16, b.B16; \
	VBIF  even.B16, V25.B16, a.B16

// TRANSPOSE_BITS swaps bit b of each byte of vector i with bit i of that byte of vector b.
#define TRANSPOSE_BITS \
	EXCHANGE(V0, V1, 1, V29); \
	EXCHANGE(V2, V3, 1, V29); \
	EXCHANGE(V4, V5, 1, V29); \
	EXCHANGE(V6, V7, 1, V29); \
	EXCHANGE(V0, V2, 2, V30); \
	EXCHANGE(V1, V3, 2, V30); \
	EXCHANGE(V4, V6, 2, V30); \
	EXCHANGE(V5, V7, 2, V30); \
	EXCHANGE(V0, V4, 4, V31); \
	EXCHANGE(V1, V5, 4, V31); \
	EXCHANGE(V2, V6, 4, V31); \
	EXCHANGE(V3, V7, 4, V31)

// func split2(elements *byte, planes *[8]*byte, n int)
TEXT ·split2(SB), NOSPLIT, $0-24
	MOVD elements+0(FP), R0
	MOVD planes+8(FP), R1
	MOVD n+16(FP), R2
	PLANES2

group:
	VLD2.P 32(R0), [V0.B16, V1.B16]
	STORE2
	NEXT_GROUP(BACK2)

// func join2(elements *byte, planes *[8]*byte, n int)
TEXT ·join2(SB), NOSPLIT, $0-24
	MOVD elements+0(FP), R0
	MOVD planes+8(FP), R1
	MOVD n+16(FP), R2
	PLANES2

group:
	LOAD2
	VST2.P [V0.B16, V1.B16], 32(R0)
	NEXT_GROUP(BACK2)

// func split4(elements *byte, planes *[8]*byte, n int)
TEXT ·split4(SB), NOSPLIT, $0-24
	MOVD elements+0(FP), R0
	MOVD planes+8(FP), R1
	MOVD n+16(FP), R2
	PLANES4

group:
	VLD4.P 64(R0), [V0.B16, V1.B16, V2.B16, V3.B16]
	STORE4
	NEXT_GROUP(BACK4)

// func join4(elements *byte, planes *[8]*byte, n int)
TEXT ·join4(SB), NOSPLIT, $0-24
	MOVD elements+0(FP), R0
	MOVD planes+8(FP), R1
	MOVD n+16(FP), R2
	PLANES4

group:
	LOAD4
	VST4.P [V0.B16, V1.B16, V2.B16, V3.B16], 64(R0)
	NEXT_GROUP(BACK4)

// func split8(elements *byte, planes *[8]*byte, n int)
TEXT ·split8(SB), NOSPLIT, $0-24
	MOVD elements+0(FP), R0
	MOVD planes+8(FP), R1
	MOVD n+16(FP), R2
	PLANES8

group:
	READ8
	STORE8
	NEXT_GROUP(BACK8)

// func join8(elements *byte, planes *[8]*byte, n int)
TEXT ·join8(SB), NOSPLIT, $0-24
	MOVD elements+0(FP), R0
	MOVD planes+8(FP), R1
	MOVD n+16(FP), R2
	PLANES8

group:
	LOAD8
	WRITE8
	NEXT_GROUP(BACK8)

// func splitBits(elements *byte, planes *[8]*byte, n int)
TEXT ·splitBits(SB), NOSPLIT, $0-24
	MOVD elements+0(FP), R0
	MOVD planes+8(FP), R1
	MOVD n+16(FP), R2
	PLANES8
	BIT_MASKS

group:
	READ8
	TRANSPOSE_BITS
	STORE8
	NEXT_GROUP(BACK8)

// func joinBits(elements *byte, planes *[8]*byte, n int)
TEXT ·joinBits(SB), NOSPLIT, $0-24
	MOVD elements+0(FP), R0
	MOVD planes+8(FP), R1
	MOVD n+16(FP), R2
	PLANES8
	BIT_MASKS

group:
	LOAD8
	TRANSPOSE_BITS
	WRITE8
	NEXT_GROUP(BACK8)
