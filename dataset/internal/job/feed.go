package job

// Feed says how an append treats steps that do not simply follow.
type Feed struct{}
