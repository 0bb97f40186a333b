package testenv

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
)

// Digest returns the SHA-256 of an array's elements in the form that the manifests of the test files use:
// packed and little-endian, each variable-length element after its length. Its arguments are the fields of nd.Elements.
func Digest(packed []byte, texts []string, blobs [][]byte) string {
	for _, text := range texts {
		blobs = append(blobs, []byte(text))
	}
	for _, blob := range blobs {
		packed = binary.LittleEndian.AppendUint32(packed, uint32(len(blob)))
		packed = append(packed, blob...)
	}
	sum := sha256.Sum256(packed)
	return hex.EncodeToString(sum[:])
}
