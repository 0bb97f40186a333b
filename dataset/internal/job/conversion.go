package job

import "github.com/gozarr/zarr/internal/format/cf"

// Conversion says how a copy changes the values of data variables.
type Conversion = cf.Change
