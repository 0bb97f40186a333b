// Package ucp binds the part of UCX's libucp that tagged messages need.
// UCX's own Go bindings need cgo.
package ucp

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"

	"github.com/gozarr/zarr/internal/sys/dylib"
)

// LibraryVariable names the environment variable that may hold the path of libucp.
const LibraryVariable = "GOZARR_UCX_LIBRARY"

// c holds the library's functions, once [Load] has succeeded.
var c struct {
	version         func(major, minor, release *uint32)
	statusString    func(Status) string
	configRead      func(prefix, file uintptr, config *uintptr) Status
	configModify    func(config uintptr, name, value string) Status
	configRelease   func(config uintptr)
	init            func(major, minor uint32, params *contextParams, config uintptr, context *Context) Status
	workerCreate    func(Context, *workerParams, *uintptr) Status
	workerDestroy   func(worker uintptr)
	workerEventFile func(worker uintptr, fd *int32) Status
	listenerCreate  func(worker uintptr, params *listenerParams, listener *uintptr) Status
	listenerQuery   func(listener uintptr, attr *listenerAttr) Status
	listenerReject  func(listener uintptr, request ConnRequest) Status
	listenerDestroy func(listener uintptr)
	endpointCreate  func(worker uintptr, params *endpointParams, endpoint *uintptr) Status
	endpointQuery   func(endpoint uintptr, attr *endpointAttr) Status
	endpointPrint   func(endpoint, stream uintptr)

	// These are libc's, which libucp links.
	openMemory  func(buffer, size uintptr, mode string) (stream uintptr)
	closeStream func(stream uintptr) int32

	// These run for each message or in a polling loop, and go through [Worker.call].
	progress, arm, signal, probe, send, receive, flush, disconnect, check, free uintptr

	// These are Go functions for C to call.
	onError, onRequest uintptr
}

// Load loads libucp, once.
func Load() error { return load() }

var load = sync.OnceValue(func() error {
	library := dylib.Library{
		Linux: []string{cmp.Or(os.Getenv(LibraryVariable), "libucp.so.0")},
		Install: "install UCX 1.13 or later (libucx0 on Debian and Ubuntu, ucx on Fedora and conda-forge), " +
			"or set " + LibraryVariable + " to the path of libucp.so.0",
	}
	restore, err := setEnvironment()
	defer restore()
	if err != nil {
		return err
	}
	err = library.Bind(map[string]any{
		"ucp_get_version":          &c.version,
		"ucs_status_string":        &c.statusString,
		"ucp_config_read":          &c.configRead,
		"ucp_config_modify":        &c.configModify,
		"ucp_config_release":       &c.configRelease,
		"ucp_init_version":         &c.init,
		"ucp_worker_create":        &c.workerCreate,
		"ucp_worker_destroy":       &c.workerDestroy,
		"ucp_worker_get_efd":       &c.workerEventFile,
		"ucp_listener_create":      &c.listenerCreate,
		"ucp_listener_query":       &c.listenerQuery,
		"ucp_listener_reject":      &c.listenerReject,
		"ucp_listener_destroy":     &c.listenerDestroy,
		"ucp_ep_create":            &c.endpointCreate,
		"ucp_ep_query":             &c.endpointQuery,
		"ucp_ep_print_info":        &c.endpointPrint,
		"fmemopen":                 &c.openMemory,
		"fclose":                   &c.closeStream,
		"ucp_worker_progress":      &c.progress,
		"ucp_worker_arm":           &c.arm,
		"ucp_worker_signal":        &c.signal,
		"ucp_tag_probe_nb":         &c.probe,
		"ucp_tag_send_nbx":         &c.send,
		"ucp_tag_msg_recv_nbx":     &c.receive,
		"ucp_ep_flush_nbx":         &c.flush,
		"ucp_ep_close_nbx":         &c.disconnect,
		"ucp_request_check_status": &c.check,
		"ucp_request_free":         &c.free,
	})
	if err != nil {
		return fmt.Errorf("load UCX: %w", err)
	}
	c.onError, c.onRequest = newCallback(onError), newCallback(onRequest)
	return nil
})

// setEnvironment sets what UCX reads while it loads, which is too early for any call.
func setEnvironment() (restore func(), err error) {
	settings := map[string]string{
		// UCX would replace Go's handlers of SIGSEGV, SIGFPE and SIGHUP, and a thread's signal stack.
		"UCX_HANDLE_ERRORS": "none",
		"UCX_ERROR_SIGNALS": "",
		"UCX_DEBUG_SIGNO":   "0",
		// UCX would patch libc to learn of freed memory, and then cache registrations.
		// Go frees memory without libc, so that cache would point to pages that are gone.
		"UCX_MEM_EVENTS":       "n",
		"UCX_MEM_MALLOC_HOOKS": "n",
		"UCX_LOG_FILE":         cmp.Or(os.Getenv("UCX_LOG_FILE"), "stderr"),
	}
	before := map[string]string{}
	for name, value := range settings {
		if old, ok := os.LookupEnv(name); ok {
			before[name] = old
		}
		err = errors.Join(err, os.Setenv(name, value))
	}
	return func() {
		// These fail only for a name or a value that no environment can hold.
		for name := range settings {
			if old, ok := before[name]; ok {
				_ = os.Setenv(name, old)
			} else {
				_ = os.Unsetenv(name)
			}
		}
	}, err
}

// Status is a ucs_status_t.
type Status int8

func (s Status) Error() string { return "UCX: " + c.statusString(s) }

func (s Status) err() error {
	if s == statusOK {
		return nil
	}
	return s
}

// Context is a ucp_context_h.
type Context uintptr

// Setting is one of UCX's settings, named without "UCX_".
type Setting struct {
	Name, Value string
	// Optional is for a setting that some versions or builds lack.
	Optional bool
}

var contexts struct {
	sync.Mutex
	bySettings map[string]Context
}

// OpenContext returns the context with these settings on top of the environment's.
// Opening devices is slow, so it is kept for the life of the process.
func OpenContext(settings []Setting) (Context, error) {
	if err := Load(); err != nil {
		return 0, err
	}
	contexts.Lock()
	defer contexts.Unlock()
	key := fmt.Sprintf("%#v", settings)
	if context, ok := contexts.bySettings[key]; ok {
		return context, nil
	}
	var config uintptr
	if err := c.configRead(0, 0, &config).err(); err != nil {
		return 0, fmt.Errorf("read the UCX_ variables of the environment: %w", err)
	}
	defer c.configRelease(config)
	var major, minor, release uint32
	c.version(&major, &minor, &release)
	for _, s := range settings {
		if major == 1 && minor < 17 {
			s.Name = strings.TrimPrefix(s.Name, "CMA_") // these versions know it only without its prefix
		}
		if err := c.configModify(config, s.Name, s.Value).err(); err != nil && !s.Optional {
			return 0, fmt.Errorf("set %s to %q: %w", s.Name, s.Value, err)
		}
	}
	params := contextParams{fieldMask: paramFeatures | paramWorkersShared, features: featureTag | featureWakeup, workersShared: 1}
	var context Context
	if err := c.init(apiMajor, apiMinor, &params, config, &context).err(); err != nil {
		return 0, fmt.Errorf("open the transports and devices: %w", err)
	}
	if contexts.bySettings == nil {
		contexts.bySettings = map[string]Context{}
	}
	contexts.bySettings[key] = context
	return context, nil
}
