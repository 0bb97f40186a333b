package ucx

import (
	"slices"
	"testing"

	"github.com/gozarr/zarr/transfer/ucx/internal/ucp"
)

func TestLoopbackOpensNoOtherDevice(t *testing.T) {
	confined := func(loopback bool) bool {
		return slices.ContainsFunc(options{}.ucxSettings(loopback), func(s ucp.Setting) bool { return s.Name == "NET_DEVICES" && s.Value == "lo" })
	}
	t.Setenv("UCX_NET_DEVICES", "")
	if !confined(true) || confined(false) {
		t.Errorf("only lo is used: %v on loopback, %v elsewhere", confined(true), confined(false))
	}
}
