package nd

// copyDevice copies between views of one shape and type, at least one of them in device memory.
func copyDevice(_, _ View) error { return ErrDeviceMemory }
