//go:build !race

package sample

// Step is more than 1 under the race detector.
const Step = 1
