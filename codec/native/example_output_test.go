//go:build native

package native_test

// An example cannot skip when its library is absent, so its output is checked only under the tag.
func Example_output() {
	Example()
	// Output: [0 3 6 9 12 15]
}
