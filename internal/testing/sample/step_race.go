//go:build race

package sample

// Step thins out long runs of cases, which the race detector slows down and learns nothing from.
const Step = 7
