package zarr

// GeneralPath turns off the pipeline's shortcuts.
func GeneralPath() Option { return func(o *options) { o.GeneralPath = true } }
