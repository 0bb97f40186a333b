package store

// Traits say how a store is best used. A store states its own by having the
// method Traits() Traits. The zero value suits a store that answers at the
// speed of memory.
type Traits struct {
	// Remote is true where each request costs a round trip.
	Remote bool
	// Reads and Writes are how many requests are worth keeping in flight.
	// 0 means that requests do not wait, so that one per processor is enough.
	Reads, Writes int
	// MergeGap is the most unwanted bytes worth reading to save a request.
	MergeGap int64
	// VersionsRecur is true where a Version is unique only while an Object of
	// that version is open, as with the inode of a file.
	VersionsRecur bool
	// OneStep is true where all changes appear together when the store is committed,
	// as in a zip. A job on such a store cannot be resumed or shared.
	OneStep bool
	// FixedLayout is true for a file that holds one bare array, such as .npy, whose chunks
	// are only a way to reach its values. A copy does not carry them over.
	FixedLayout bool
	// Links is true where a folder may be a symbolic link: see [Entry.Link].
	Links bool
	// Folder is the local folder, ending in a separator, below which the objects
	// are files. It is empty if they are not.
	Folder string
}

// TraitsOf returns the traits that s states, or else a store that it wraps, or the zero Traits.
func TraitsOf(s Store) Traits {
	if t, ok := As[interface{ Traits() Traits }](s); ok {
		return t.Traits()
	}
	return Traits{}
}
