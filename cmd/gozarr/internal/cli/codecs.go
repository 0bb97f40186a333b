package cli

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/gozarr/zarr/internal/format/metadata"
	"github.com/gozarr/zarr/internal/format/registry"
)

func newCodecsCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "codecs",
		Short: "List every codec, and whether this build reads and writes it",
		Long: `List every codec that gozarr knows, whether this build reads and writes it, and if not, why.
A codec of numcodecs has its v2 id here; in v3 its name begins with "numcodecs.".
One that is written may still refuse some types and settings.`,
		Example: "  gozarr codecs | grep jpeg",
		Args:    needArgs(),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if asJSON {
				return printJSON(cmd.OutOrStdout(), listCodecs())
			}
			return printCodecs(cmd.OutOrStdout(), listCodecs())
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print a JSON list of objects with name, read, write and remark")
	return cmd
}

// codecSupport is what this build can do with a codec on this machine.
type codecSupport struct {
	Name   string `json:"name"`
	Read   bool   `json:"read"`
	Write  bool   `json:"write"`
	Remark string `json:"remark,omitempty"`
}

func listCodecs() (list []codecSupport) {
	for _, name := range []string{metadata.BytesName, metadata.TransposeName, metadata.ShardingName} {
		list = append(list, codecSupport{Name: name, Read: true, Write: true})
	}
	for _, name := range registry.Names() {
		list = append(list, supportOf(name))
	}
	for _, name := range registry.AbsentNames() {
		list = append(list, codecSupport{Name: name, Remark: registry.WhyAbsent(name)})
	}
	slices.SortFunc(list, func(a, b codecSupport) int { return strings.Compare(a.Name, b.Name) })
	return list
}

func supportOf(name string) codecSupport {
	entry := registry.Lookup(name, 3)
	if entry.Load != nil {
		if err := entry.Load(); err != nil {
			return codecSupport{Name: name, Remark: err.Error()}
		}
	}
	support := codecSupport{Name: name, Read: true, Write: entry.Writing != registry.NotWritten}
	if entry.Writing == registry.WrittenInV2 {
		support.Remark = "written only in Zarr v2"
	}
	return support
}

func printCodecs(w io.Writer, list []codecSupport) error {
	words := map[bool]string{true: "yes", false: "no"}
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "NAME\tREAD\tWRITE")
	for _, c := range list {
		// The last column is not padded, so that a row without a remark ends with its word.
		rest := strings.TrimSpace(fmt.Sprintf("%-5s  %s", words[c.Write], c.Remark))
		fmt.Fprintf(table, "%s\t%s\t%s\n", c.Name, words[c.Read], rest)
	}
	return table.Flush()
}
