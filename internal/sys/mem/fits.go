package mem

// askAbove is the size from which Fits asks the system.
const askAbove = 1 << 30

// Fits reports whether the system would grant count items of the given size at
// once. The Go runtime ends the process when it is refused memory.
func Fits(count, size int) bool {
	if count > MaxBytes/max(size, 1) {
		return false
	}
	return count*size <= askAbove || granted(count*size)
}
