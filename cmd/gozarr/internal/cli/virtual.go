package cli

import (
	"fmt"
	"maps"
	"net/url"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/gozarr/zarr/dataset"
	"github.com/gozarr/zarr/internal/engine/objects"
	"github.com/gozarr/zarr/internal/format/display"
	"github.com/gozarr/zarr/store"
)

const virtualHelp = `

--virtual records in an Icechunk repository where the chunks of NetCDF, HDF5, TIFF and
.npy files lie, and does not read them. The files must stay where and as they are:
readers refuse one in a bucket whose ETag has changed, and any other whose time is later.
gozarr refuses any change of that time, unless Icechunk has since written to the array.
Scalars and small coordinates are stored. So is what no one range of a file holds, or
zarr-python could not decode, or a selection cuts through, and that is named.
A plain copy from the repository, with --allow, needs the files no more.`

// mostPrefixes is how many folders are named one by one.
const mostPrefixes = 3

// virtualFlag is --virtual, with what the job has said of its references.
type virtualFlag struct {
	wanted bool
	arrays map[string]dataset.References
}

func (v *virtualFlag) add(cmd *cobra.Command) {
	cmd.Long += virtualHelp
	cmd.Flags().BoolVar(&v.wanted, "virtual", false, "record in a repository where the chunks of files lie, in place of copying them")
}

// check refuses the flags that change bytes or layouts.
func (v *virtualFlag) check(cmd *cobra.Command) error {
	for _, name := range []string{"chunks", "shards", "compressor", "decode", "dtype", "keepbits", "round"} {
		if v.wanted && cmd.Flags().Changed(name) && cmd.Flags().Lookup(name).Value.String() != "false" {
			return usagef("--virtual keeps the bytes and the chunks of its files; use one of --virtual and --%s", name)
		}
	}
	return nil
}

// checkHoldsReferences refuses the target of a virtual job, unless it is in a repository.
func (to target) checkHoldsReferences() error {
	if _, holds := store.As[objects.Referrer](to.Store); to.virtual && !holds {
		return advise(usagef("--virtual: %s is not in an Icechunk repository", to), "Make one with 'gozarr repo init'.")
	}
	return nil
}

func (v *virtualFlag) options() []dataset.Option {
	if !v.wanted {
		return nil
	}
	v.arrays = map[string]dataset.References{}
	return []dataset.Option{dataset.Virtual(), dataset.OnReferences(func(r dataset.References) { v.arrays[r.Path] = r })}
}

// report ends a job that has succeeded. With table it first prints a line for each array.
func (v *virtualFlag) report(cmd *cobra.Command, table bool) error {
	if len(v.arrays) == 0 {
		return nil
	}
	if table {
		if err := v.printTable(cmd); err != nil {
			return err
		}
	}
	var files, flags []string
	for _, a := range v.arrays {
		files = append(files, a.Files...)
	}
	for _, prefix := range prefixesOf(files) {
		flags = append(flags, "--allow "+shellWord(prefix))
	}
	if flags == nil {
		notef(cmd, "no chunk is referenced by this command, so what it adds needs no --allow")
	} else {
		notef(cmd, "readers need %s", strings.Join(flags, " "))
	}
	return nil
}

func (v *virtualFlag) printTable(cmd *cobra.Command) error {
	table := tabwriter.NewWriter(cmd.OutOrStdout(), 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "\narray\tchunks referenced\tstored\tfiles")
	for _, path := range slices.Sorted(maps.Keys(v.arrays)) {
		a := v.arrays[path]
		fmt.Fprintf(table, "/%s\t%d\t%d\t%d\n", display.Text(path), a.Referenced, a.Stored, len(a.Files))
	}
	return table.Flush()
}

// prefixesOf returns the folders of some URLs as --allow takes them. Where a bucket, a server or this machine has many, it gives the one above them.
func prefixesOf(files []string) (prefixes []string) {
	folderOf := func(path string) string { return path[:strings.LastIndexByte(path, '/')+1] }
	byOrigin := map[string][]string{}
	for _, file := range files {
		scheme, rest, _ := strings.Cut(file, "://")
		host, path, _ := strings.Cut(rest, "/")
		byOrigin[scheme+"://"+host] = append(byOrigin[scheme+"://"+host], folderOf("/"+path))
	}
	for _, origin := range slices.Sorted(maps.Keys(byOrigin)) {
		folders := slices.Compact(slices.Sorted(slices.Values(byOrigin[origin])))
		if len(folders) > mostPrefixes {
			common := folders[0]
			for !strings.HasPrefix(folders[len(folders)-1], common) {
				common = folderOf(strings.TrimSuffix(common, "/"))
			}
			folders = []string{common}
		}
		for _, folder := range folders {
			prefixes = append(prefixes, spellPrefix(origin, folder))
		}
	}
	return prefixes
}

// spellPrefix leaves escapes only in a web URL.
func spellPrefix(origin, folder string) string {
	if strings.HasPrefix(origin, "http") {
		return origin + folder
	}
	folder, _ = url.PathUnescape(folder) // the job has escaped it
	if origin != "file://" {
		return origin + folder
	}
	if filepath.VolumeName(folder[1:]) != "" {
		folder = folder[1:]
	}
	return filepath.FromSlash(folder)
}

var plainWord = regexp.MustCompile(`^[\w@%+=:,./-]+$`)

// shellWord quotes text that a shell would take apart.
func shellWord(text string) string {
	if plainWord.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
