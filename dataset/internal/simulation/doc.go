// Package simulation has only tests. They run random jobs side by side on one store,
// interleave them at each request, and make them fail, stall and die.
//
// A schedule follows from its seed, and its time is simulated. After each round of jobs,
// the store must hold what the jobs that succeeded would have left one after another,
// with each of the others done wholly or not at all, or else say that it is unfinished.
//
//	go test ./dataset/internal/simulation -run TestJobs -first 0 -schedules 100000 -timeout 0
package simulation
