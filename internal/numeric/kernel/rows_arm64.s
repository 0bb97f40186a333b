//go:build !purego

#include "textflag.h"

// Both functions keep these registers:
//
//	R0, R1  the target's row and its stride
//	R2, R3  the source's row and its stride
//	R4      the number of rows left
//	R5      the width

// NEXT_ROW repeats from label while rows are left, and then returns.
#define NEXT_ROW(label) \
	ADD  R1, R0; \
	ADD  R3, R2; \
	SUBS $1, R4; \
	BGT  label; \
	RET

// ENDS sets R8 and R9 to the ends of the target's row and of the source's.
#define ENDS \
	ADD R5, R0, R8; \
	ADD R5, R2, R9

// PREFETCH asks for the bytes that lie R6 after dst and R7 after src. A prefetch never faults.
#define PREFETCH(dst, src) \
	ADD  R6, dst, R12; \
	ADD  R7, src, R13; \
	PRFM (R12), PSTL1KEEP; \
	PRFM (R13), PLDL1KEEP

// PREFETCH_LAST is PREFETCH for the last byte before each of the ENDS.
#define PREFETCH_LAST \
	SUB $1, R8, R14; \
	SUB $1, R9, R15; \
	PREFETCH(R14, R15)

// copyRows has a loop for each class of width. A row is copied as a head and a tail that may overlap.
//
// func copyRows(dst *byte, dstStride int, src *byte, srcStride, rows, width, ahead int)
TEXT ·copyRows(SB), NOSPLIT, $0-56
	MOVD dst+0(FP), R0
	MOVD dstStride+8(FP), R1
	MOVD src+16(FP), R2
	MOVD srcStride+24(FP), R3
	MOVD rows+32(FP), R4
	MOVD width+40(FP), R5
	MOVD ahead+48(FP), R7
	MUL  R1, R7, R6
	MUL  R3, R7, R7
	CMP  $16, R5
	BLE  upTo16
	CMP  $32, R5
	BLE  upTo32
	CMP  $64, R5
	BLE  upTo64

wide:
	MOVD R0, R10
	MOVD R2, R11
	SUB  $64, R5, R16 // the bytes before the tail

line:
	PREFETCH(R10, R11)
	VLD1.P 64(R11), [V0.B16, V1.B16, V2.B16, V3.B16]
	VST1.P [V0.B16, V1.B16, V2.B16, V3.B16], 64(R10)
	SUBS   $64, R16
	BGT    line

	ENDS
	PREFETCH(R10, R11)
	PREFETCH_LAST
	FLDPQ -64(R9), (F0, F1)
	FLDPQ -32(R9), (F2, F3)
	FSTPQ (F0, F1), -64(R8)
	FSTPQ (F2, F3), -32(R8)
	NEXT_ROW(wide)

upTo16:
	ENDS
	PREFETCH(R0, R2)
	PREFETCH_LAST
	MOVD (R2), R10
	MOVD -8(R9), R11
	MOVD R10, (R0)
	MOVD R11, -8(R8)
	NEXT_ROW(upTo16)

upTo32:
	ENDS
	PREFETCH(R0, R2)
	PREFETCH_LAST
	FMOVQ (R2), F0
	FMOVQ -16(R9), F1
	FMOVQ F0, (R0)
	FMOVQ F1, -16(R8)
	NEXT_ROW(upTo32)

upTo64:
	ENDS
	PREFETCH(R0, R2)
	PREFETCH_LAST
	FLDPQ (R2), (F0, F1)
	FLDPQ -32(R9), (F2, F3)
	FSTPQ (F0, F1), (R0)
	FSTPQ (F2, F3), -32(R8)
	NEXT_ROW(upTo64)

// streamRows stores with the hint that the lines will not be read soon. Go's assembler has no name for that store.
// It is ordered like any other store, so no fence follows.
//
// func streamRows(dst *byte, dstStride int, src *byte, srcStride, rows, width int)
TEXT ·streamRows(SB), NOSPLIT, $0-48
	MOVD dst+0(FP), R0
	MOVD dstStride+8(FP), R1
	MOVD src+16(FP), R2
	MOVD srcStride+24(FP), R3
	MOVD rows+32(FP), R4
	MOVD width+40(FP), R5

row:
	MOVD R0, R10
	MOVD R2, R11
	MOVD R5, R12

line:
	VLD1.P 64(R11), [V0.B16, V1.B16, V2.B16, V3.B16]
	WORD   $0xac000540 // stnp q0, q1, [x10]
	WORD   $0xac010d42 // stnp q2, q3, [x10, #32]
	ADD    $64, R10
	SUBS   $64, R12
	BGT    line
	NEXT_ROW(row)
