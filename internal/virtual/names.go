package virtual

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/gozarr/zarr/internal/format/metadata"
	"github.com/gozarr/zarr/internal/hierarchy"
)

// nodeName returns a member's name if a Zarr node can bear it. Otherwise it
// escapes the bytes that are at fault, as in a URL.
func nodeName(name string) string {
	if name == "" {
		return "%"
	}
	isReserved := strings.Trim(name, ".") == "" || metadata.IsDocument(name) || hierarchy.IsJobFile(name)
	var escaped strings.Builder
	for rest := name; rest != ""; {
		r, size := utf8.DecodeRuneInString(rest)
		if r == '/' || r == 0 || r == utf8.RuneError && size == 1 || r == '.' && isReserved {
			fmt.Fprintf(&escaped, "%%%02X", rest[0])
		} else {
			escaped.WriteString(rest[:size])
		}
		rest = rest[size:]
	}
	return escaped.String()
}
