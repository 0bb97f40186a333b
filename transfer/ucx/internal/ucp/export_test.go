package ucp

import "unsafe"

// Facts returns C expressions with the values that this package takes them to have.
func Facts() map[string]any {
	var (
		context  contextParams
		worker   workerParams
		endpoint endpointParams
		ends     endpointAttr
		listener listenerParams
		attr     listenerAttr
		request  requestParams
		info     tagInfo
	)
	return map[string]any{
		"UCP_API_MAJOR":                         apiMajor,
		"UCP_PARAM_FIELD_FEATURES":              paramFeatures,
		"UCP_PARAM_FIELD_MT_WORKERS_SHARED":     paramWorkersShared,
		"UCP_FEATURE_TAG":                       featureTag,
		"UCP_FEATURE_WAKEUP":                    featureWakeup,
		"UCP_WORKER_PARAM_FIELD_THREAD_MODE":    workerThreadMode,
		"UCS_THREAD_MODE_SERIALIZED":            threadSerialized,
		"UCP_EP_PARAM_FIELD_ERR_HANDLING_MODE":  endpointErrorMode,
		"UCP_EP_PARAM_FIELD_ERR_HANDLER":        endpointErrorHandler,
		"UCP_EP_PARAM_FIELD_SOCK_ADDR":          endpointAddress,
		"UCP_EP_PARAM_FIELD_FLAGS":              endpointFlags,
		"UCP_EP_PARAM_FIELD_CONN_REQUEST":       endpointRequest,
		"UCP_EP_PARAMS_FLAGS_CLIENT_SERVER":     flagClientServer,
		"UCP_EP_ATTR_FIELD_LOCAL_SOCKADDR":      endpointAttrLocal,
		"UCP_EP_ATTR_FIELD_REMOTE_SOCKADDR":     endpointAttrRemote,
		"UCP_ERR_HANDLING_MODE_PEER":            errorModePeer,
		"UCP_LISTENER_PARAM_FIELD_SOCK_ADDR":    listenerAddress,
		"UCP_LISTENER_PARAM_FIELD_CONN_HANDLER": listenerHandler,
		"UCP_LISTENER_ATTR_FIELD_SOCKADDR":      listenerAttrAddress,
		"UCP_OP_ATTR_FIELD_FLAGS":               requestFlags,
		"UCP_OP_ATTR_FIELD_MEMORY_TYPE":         requestMemoryType,
		"UCS_MEMORY_TYPE_HOST":                  memoryHost,
		"UCP_EP_CLOSE_FLAG_FORCE":               closeForce,
		"UCS_OK":                                int(statusOK),
		"UCS_INPROGRESS":                        int(statusInProgress),
		"UCS_ERR_INVALID_PARAM":                 int(statusInvalid),
		"UCS_ERR_BUSY":                          int(statusBusy),
		"UCS_ERR_LAST":                          int(statusLast),
		"sizeof(ucs_status_t)":                  unsafe.Sizeof(statusOK),

		// These have grown since 1.13.
		"END(ucp_params_t, name)":             unsafe.Sizeof(context),
		"END(ucp_ep_attr_t, remote_sockaddr)": unsafe.Sizeof(ends),
		"END(ucp_request_param_t, memh)":      unsafe.Sizeof(request),
		"sizeof(ucp_worker_params_t)":         unsafe.Sizeof(worker),
		"sizeof(ucp_ep_params_t)":             unsafe.Sizeof(endpoint),
		"sizeof(ucp_listener_params_t)":       unsafe.Sizeof(listener),
		"sizeof(ucp_listener_attr_t)":         unsafe.Sizeof(attr),
		"sizeof(ucp_tag_recv_info_t)":         unsafe.Sizeof(info),

		"END(ucp_params_t, features)":                      unsafe.Offsetof(context.features) + unsafe.Sizeof(context.features),
		"END(ucp_params_t, mt_workers_shared)":             unsafe.Offsetof(context.workersShared) + unsafe.Sizeof(context.workersShared),
		"END(ucp_worker_params_t, thread_mode)":            unsafe.Offsetof(worker.threadMode) + unsafe.Sizeof(worker.threadMode),
		"END(ucp_ep_params_t, err_mode)":                   unsafe.Offsetof(endpoint.errorMode) + unsafe.Sizeof(endpoint.errorMode),
		"END(ucp_ep_params_t, flags)":                      unsafe.Offsetof(endpoint.flags) + unsafe.Sizeof(endpoint.flags),
		"END(ucp_request_param_t, flags)":                  unsafe.Offsetof(request.flags) + unsafe.Sizeof(request.flags),
		"END(ucp_request_param_t, memory_type)":            unsafe.Offsetof(request.memoryType) + unsafe.Sizeof(request.memoryType),
		"END(ucs_sock_addr_t, addrlen)":                    unsafe.Offsetof(endpoint.address.length) + unsafe.Sizeof(endpoint.address.length),
		"offsetof(ucp_ep_params_t, err_handler.cb)":        unsafe.Offsetof(endpoint.onError),
		"offsetof(ucp_ep_params_t, sockaddr)":              unsafe.Offsetof(endpoint.address),
		"offsetof(ucp_ep_params_t, conn_request)":          unsafe.Offsetof(endpoint.request),
		"offsetof(ucp_listener_params_t, sockaddr)":        unsafe.Offsetof(listener.address),
		"offsetof(ucp_listener_params_t, conn_handler.cb)": unsafe.Offsetof(listener.onRequest),
		"offsetof(ucp_listener_attr_t, sockaddr)":          unsafe.Offsetof(attr.address),
		"offsetof(ucp_ep_attr_t, local_sockaddr)":          unsafe.Offsetof(ends.local),
		"offsetof(ucp_tag_recv_info_t, length)":            unsafe.Offsetof(info.length),
	}
}
