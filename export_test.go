package zarr

import "github.com/gozarr/zarr/internal/handle"

// GeneralPath turns off the pipeline's shortcuts.
func GeneralPath() Option { return func(o *handle.Options) { o.GeneralPath = true } }
