package cli

import (
	"fmt"
	"maps"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/internal/format/cf"
	"github.com/gozarr/zarr/internal/format/convention"
	"github.com/gozarr/zarr/internal/format/jsondoc"
	"github.com/gozarr/zarr/store/location"
)

func newAttrsCommand() *cobra.Command {
	var stores storeFlags
	var deleted []string
	cmd := &cobra.Command{
		Use:   "attrs LOCATION [KEY=JSON ...]",
		Short: "Show or change attributes",
		Long: `Show a node's attributes as JSON, or change some of them in one step.

A value is JSON, so text needs double quotes that the shell passes on. Numbers keep
their digits, and NaN is printed bare, as Python stores it. On an array with named
axes, _FillValue is stored in the form that xarray reads, and is refused where xarray
would read none. Consolidated metadata follows.`,
		Example: `  gozarr attrs weather.zarr/t2m
  gozarr attrs weather.zarr/t2m units='"K"' valid_range='[180, 330]' --delete comment`,
		Args: func(cmd *cobra.Command, args []string) error {
			return needArgs("LOCATION")(cmd, args[:min(1, len(args))])
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			set, err := parseAssignments(args[1:], deleted)
			if err != nil {
				return err
			}
			changes, with := len(set)+len(deleted) > 0, stores.read
			if changes {
				with = stores.write
			} else if stores.commit.message != "" {
				return usagef("--message describes a change, and none is given")
			}
			return with(cmd.Context(), args[0], withNode(cmd.Context(), func(at *location.Location, node zarr.Node) error {
				if !changes {
					return printJSON(cmd.OutOrStdout(), orEmpty(node.Attrs()))
				}
				if err := encodeFillAttribute(node, set); err != nil {
					return fmt.Errorf("%s: %s: %w", at, cf.FillAttribute, err)
				}
				return node.UpdateAttrs(cmd.Context(), func(attrs zarr.Attrs) error {
					for _, key := range deleted {
						if _, ok := attrs[key]; !ok {
							return fmt.Errorf("%s has no attribute %q to delete, so nothing was changed", at, key)
						}
					}
					for _, key := range deleted {
						delete(attrs, key)
					}
					maps.Copy(attrs, set)
					return nil
				})
			}, allowOpaque))
		},
	}
	cmd.Flags().StringArrayVar(&deleted, "delete", nil, "remove the attribute `KEY`; may be repeated")
	stores.addWriting(cmd)
	return cmd
}

// encodeFillAttribute gives an array's new attribute _FillValue the form that xarray reads.
func encodeFillAttribute(node zarr.Node, set zarr.Attrs) (err error) {
	array, isArray := node.(*zarr.Array)
	if value, isSet := set[cf.FillAttribute]; isArray && isSet {
		set[cf.FillAttribute], err = convention.FillAttribute(handleOf(array).Array, value)
	}
	return err
}

func parseAssignments(assignments, deleted []string) (zarr.Attrs, error) {
	set := zarr.Attrs{}
	for _, assignment := range assignments {
		key, text, ok := strings.Cut(assignment, "=")
		if !ok || key == "" {
			return nil, usagef("%q is not KEY=JSON", assignment)
		}
		value, err := jsondoc.Parse([]byte(text))
		if err != nil {
			return nil, usagef("the value of %q is not JSON: %w\nText needs double quotes that the shell passes on, as in units='\"K\"'.", key, err)
		}
		set[key] = value
	}
	for _, key := range deleted {
		if _, ok := set[key]; ok {
			return nil, usagef("%q is both set and deleted", key)
		}
	}
	return set, nil
}
