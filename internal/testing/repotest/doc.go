// Package repotest holds the tests of the repository as a whole: the direction
// of imports, the exported API and the examples in the manual.
package repotest
