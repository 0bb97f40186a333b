package ucx

import (
	"os"
	"slices"
	"strings"

	"github.com/gozarr/zarr/transfer/ucx/internal/ucp"
)

// ucxSettings returns this package's settings of UCX where the environment has none, and then the caller's.
func (o options) ucxSettings(loopback bool) []ucp.Setting {
	var settings []ucp.Setting
	prefer := func(name, value string) {
		if os.Getenv("UCX_"+name) == "" {
			settings = append(settings, ucp.Setting{Name: name, Value: value, Optional: true})
		}
	}
	if loopback {
		prefer("NET_DEVICES", "lo") // each worker listens on every device that it may use
	}
	transports := o.value("TLS")
	shared, other := kindsOf(transports)
	if shared {
		// Without this, UCX uses no shared memory with a peer whose failure must be noticed.
		prefer("MM_ERROR_HANDLING", "y")
		if !o.bare {
			// Nor does it let that peer read this process's memory, which saves a copy, since
			// a sender cannot withdraw the offer. The end under ControlTag does withdraw it.
			prefer("CMA_MEMORY_INVALIDATE", "y")
		}
	}
	settings = append(settings, o.settings...)
	if !other {
		// UCX makes every connection to a socket address over a network, and then moves it to shared memory.
		settings = append(settings, ucp.Setting{Name: "TLS", Value: transports + ",tcp"})
	}
	// Otherwise a message may hold a raw pointer to an endpoint that has been freed.
	return append(settings, ucp.Setting{Name: "PROTO_INDIRECT_ID", Value: "on"})
}

// value returns what the caller or else the environment has set a setting to.
func (o options) value(name string) string {
	for _, s := range slices.Backward(o.settings) {
		if s.Name == name {
			return s.Value
		}
	}
	return os.Getenv("UCX_" + name)
}

// kindsOf reports whether a value of UCX_TLS may allow shared memory, and whether any other way to a peer.
func kindsOf(transports string) (shared, other bool) {
	if transports == "" || transports == "all" || transports[0] == '^' {
		return true, true
	}
	for name := range strings.SplitSeq(transports, ",") {
		if slices.Contains([]string{"sm", "shm", "mm", "posix", "sysv", "xpmem", "cma", "knem"}, name) {
			shared = true
		} else if name != "self" {
			other = true
		}
	}
	return shared, other
}
