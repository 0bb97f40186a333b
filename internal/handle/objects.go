package handle

import (
	"maps"
	"slices"

	"github.com/gozarr/zarr/codec"
	"github.com/gozarr/zarr/internal/format/registry"
)

// ShowingObjects returns the array as it is printed. Under the codec json2 it is
// read-only, and an element that is no string reads as its JSON text, where it would otherwise be refused.
func (n *Node) ShowingObjects() (*Node, error) {
	i := slices.IndexFunc(n.Array.Codecs, func(c codec.Spec) bool { return c.Name == "json2" })
	if i < 0 || n.Unreadable != nil {
		return n, nil
	}
	config := codec.Config{}
	maps.Copy(config, n.Array.Codecs[i].Config)
	config[registry.ObjectsSetting] = registry.ShowObjects{}
	array, described, shown := *n.Array, *n.Node, *n
	array.Codecs = slices.Clone(array.Codecs)
	array.Codecs[i].Config = config
	described.Array = &array
	shown.Node = &described
	return shown.bind()
}
