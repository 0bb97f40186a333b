package storetest_test

import "testing"

// An example has no testing.T, so it is run from here.
func TestTheExample(t *testing.T) { testMyStore(t) }
