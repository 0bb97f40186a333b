// Package dataset runs jobs on whole arrays and hierarchies: it copies,
// rechunks, converts, appends, verifies and compares them in bounded memory.
package dataset

// Option changes how a job works. One that does not apply to the job is ignored.
type Option func(*settings)

type settings struct {
	// memory is 0 unless it was given.
	memory   int
	progress func(done, total int64)
}

// defaultMemory is the budget of a job that is given none.
const defaultMemory = 1 << 30

func newSettings(opts []Option) *settings {
	s := &settings{progress: func(int64, int64) {}}
	for _, opt := range opts {
		opt(s)
	}
	return s
}

// MaxMemory bounds the bytes that a job holds at once. Without it the bound is
// 1 GiB, or more if a chunk or shard needs more.
func MaxMemory(bytes int) Option { return func(s *settings) { s.memory = bytes } }

// Progress has report called as a job advances, one call at a time, with the
// bytes of values that are done and the bytes in all.
func Progress(report func(done, total int64)) Option {
	return func(s *settings) { s.progress = report }
}
