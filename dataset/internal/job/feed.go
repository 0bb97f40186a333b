package job

// Feed says how an append treats steps that do not simply follow.
type Feed struct {
	// Overlap is one of the constants below, or empty for the first of them.
	Overlap       string
	NoGaps, Round bool
}

// What an append does with a step that its target already has.
const (
	OverlapRefuse  = "refuse"
	OverlapSkip    = "skip"
	OverlapReplace = "replace"
)

// AllowsOverlap reports whether a source may have steps that the target has too.
func (f Feed) AllowsOverlap() bool { return f.Overlap == OverlapSkip || f.Overlap == OverlapReplace }
