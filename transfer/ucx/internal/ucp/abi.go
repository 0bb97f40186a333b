package ucp

// These mirror ucp.h of UCX 1.13. Later versions only add fields at the end, and
// read none that the mask does not name. A test holds them to the installed header.

const (
	apiMajor = 1
	apiMinor = 13

	paramFeatures      = 1 << 0
	paramWorkersShared = 1 << 5
	featureTag         = 1 << 0
	featureWakeup      = 1 << 4

	workerThreadMode = 1 << 0
	threadSerialized = 1

	endpointErrorMode    = 1 << 1
	endpointErrorHandler = 1 << 2
	endpointAddress      = 1 << 4
	endpointFlags        = 1 << 5
	endpointRequest      = 1 << 6
	flagClientServer     = 1 << 0
	errorModePeer        = 1

	endpointAttrLocal  = 1 << 1
	endpointAttrRemote = 1 << 2

	listenerAddress     = 1 << 0
	listenerHandler     = 1 << 2
	listenerAttrAddress = 1 << 0

	requestFlags      = 1 << 4
	requestMemoryType = 1 << 6
	memoryHost        = 0
	closeForce        = 1 << 0

	statusOK         Status = 0
	statusInProgress Status = 1
	statusInvalid    Status = -5
	statusBusy       Status = -15
	statusLast       Status = -100
)

type contextParams struct {
	fieldMask     uint64
	features      uint64
	_             [4]uint64
	workersShared int32
	_             [3]uint64
}

type workerParams struct {
	fieldMask  uint64
	threadMode int32
	_          [23]uint64
}

// handler is a C function and its first or last argument.
type handler struct{ function, argument uintptr }

type socketAddress struct {
	address *sockaddr
	length  uint32
}

// sockaddr is struct sockaddr_storage.
type sockaddr struct {
	_     [0]uint64
	bytes [128]byte
}

type endpointParams struct {
	fieldMask uint64
	_         uintptr
	errorMode int32
	onError   handler
	_         uintptr
	flags     uint32
	address   socketAddress
	request   ConnRequest
	_         [3]uintptr
}

type endpointAttr struct {
	fieldMask     uint64
	_             [32]byte
	local, remote sockaddr
}

type listenerParams struct {
	fieldMask uint64
	address   socketAddress
	_         handler
	onRequest handler
}

type listenerAttr struct {
	fieldMask uint64
	address   sockaddr
}

type requestParams struct {
	fieldMask  uint32
	flags      uint32
	_          [5]uintptr
	memoryType int32
	_          [2]uintptr
}

type tagInfo struct {
	tag    uint64
	length uint64
}
