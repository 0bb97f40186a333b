package cli

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/dataset"
	"github.com/gozarr/zarr/internal/format/display"
	"github.com/gozarr/zarr/internal/format/jsondoc"
	"github.com/gozarr/zarr/store/location"
)

type verifyFlags struct {
	stores                     storeFlags
	asJSON, strict, storedOnly bool
}

func newVerifyCommand() *cobra.Command {
	f := &verifyFlags{}
	cmd := &cobra.Command{
		Use:   "verify LOCATION",
		Short: "Decode everything, and print a digest of the values",
		Long: `Decode every value of an array or a hierarchy, and name what is wrong.

  damaged       a chunk or a document does not decode, or consolidated metadata
                disagrees with the arrays' own
  unreadable    the store would not give the object, or its codec is not supported
  absent        a chunk or shard is not stored, and so reads as the fill value
  stray         a file is no metadata, no chunk, and none that a convention names
  inconsistent  arrays disagree on the length of an axis, or a job is unfinished

The exit status is 1 for the first two, and with --strict for all five. Damage is
found only as far as the codecs can tell: without a checksum, compare digests.

OME-Zarr metadata is held to the arrays. It is damaged if it cannot be read, or if
a level, label image, well or field that it lists is absent or has another rank.
It is inconsistent if the levels are out of order or disagree with their scales,
or if types, names of axes, numbers of channels or versions disagree.

An array's digest is the SHA-256 of what 'gozarr cat --format raw' prints, so it
does not depend on format, chunks or codecs. A group's is the SHA-256 of the lines
"DIGEST  PATH" that are printed for its arrays.

--json prints an object with findings, arrays, counts, digest and ok.`,
		Example: "  gozarr verify weather.zarr\n  gozarr verify weather.zarr/t2m --strict --json",
		Args:    needArgs("LOCATION"),
		RunE: func(cmd *cobra.Command, args []string) error {
			return f.stores.read(cmd.Context(), args[0], withNode(cmd.Context(), func(at *location.Location, node zarr.Node) error {
				return f.run(cmd, node)
			}, allowOpaque))
		},
	}
	cmd.Flags().BoolVar(&f.asJSON, "json", false, "print JSON")
	cmd.Flags().BoolVar(&f.strict, "strict", false, "fail on absent and stray objects and on inconsistencies too")
	cmd.Flags().BoolVar(&f.storedOnly, "stored-only", false, "for a vast, sparse array: print no digest, and only count absent objects")
	f.stores.addReading(cmd)
	return cmd
}

var problems = []dataset.Problem{dataset.ProblemDamaged, dataset.ProblemUnreadable, dataset.ProblemAbsent, dataset.ProblemStray, dataset.ProblemInconsistent}

func (f *verifyFlags) run(cmd *cobra.Command, node zarr.Node) error {
	bar := startProgress(cmd, "verifying", inBytes)
	defer bar.stop()
	opts := append(optionIf(f.storedOnly, dataset.StoredOnly()), dataset.Progress(bar.set))
	// Findings are printed as they come, since there may be more than memory holds.
	out, comma := bufio.NewWriter(dataOut{cmd}), ""
	if f.asJSON {
		fmt.Fprint(out, "{\n  \"findings\": [")
	}
	onScreen := isTerminal(cmd.OutOrStdout())
	result, err := dataset.Verify(cmd.Context(), node, func(found dataset.Finding) {
		line, fields := fmt.Sprintf("%-10s  %s", found.Problem, found.Key), map[string]any{"problem": string(found.Problem), "key": found.Key}
		if found.Err != nil {
			line, fields["error"] = line+": "+found.Err.Error(), found.Err.Error()
		}
		if f.asJSON {
			text, _ := jsondoc.Format(fields, "") // strings always have a spelling
			fmt.Fprintf(out, "%s\n    %s", comma, text)
			comma = ","
		} else {
			fmt.Fprintln(out, display.Text(line))
		}
		if onScreen {
			bar.hide()
			_ = out.Flush() // the last flush reports any failure
		}
	}, opts...)
	if bar.stop(); err != nil {
		if !f.asJSON {
			_ = out.Flush()
		}
		return err
	}
	if f.asJSON {
		err = printVerificationJSON(out, result, f.passes(result))
	} else {
		printVerification(out, result)
	}
	if err := cmp.Or(err, out.Flush()); err != nil || f.passes(result) {
		return err
	}
	if result.Counts[dataset.ProblemDamaged]+result.Counts[dataset.ProblemUnreadable] == 0 {
		return fmt.Errorf("%s, which --strict does not allow", describeCounts(result))
	}
	if result.Counts[dataset.ProblemDamaged] == 0 {
		return errors.New(describeCounts(result))
	}
	return advise(fmt.Errorf("%s", describeCounts(result)),
		"Restore each damaged object or write the whole of it again; 'gozarr consolidate' renews consolidated metadata.")
}

func (f *verifyFlags) passes(result *dataset.Verification) bool {
	counts := result.Counts
	return counts[dataset.ProblemDamaged]+counts[dataset.ProblemUnreadable] == 0 &&
		(!f.strict || counts[dataset.ProblemAbsent]+counts[dataset.ProblemStray]+counts[dataset.ProblemInconsistent] == 0)
}

func describeCounts(result *dataset.Verification) string {
	var parts []string
	for _, problem := range problems {
		if n := result.Counts[problem]; n > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", n, problem))
		}
	}
	return cmp.Or(strings.Join(parts, ", "), "all sound")
}

func printVerification(out *bufio.Writer, result *dataset.Verification) {
	objects := 0
	for _, a := range result.Arrays {
		objects += a.Objects
		if a.Path != "" && a.Digest != "" {
			fmt.Fprintf(out, "%s  %s\n", a.Digest, display.Text(a.Path))
		}
	}
	fmt.Fprintf(out, "%s, %s: %s\n", display.Count(len(result.Arrays), "array"), display.Count(objects, "stored object"), describeCounts(result))
	if result.Digest != "" {
		fmt.Fprintf(out, "sha256 %s\n", result.Digest)
	}
}

// printVerificationJSON ends the object that the findings began.
func printVerificationJSON(out *bufio.Writer, result *dataset.Verification, ok bool) error {
	orNull := func(digest string) any {
		if digest == "" {
			return nil
		}
		return digest
	}
	arrays := []any{}
	for _, a := range result.Arrays {
		arrays = append(arrays, map[string]any{"path": a.Path, "objects": a.Objects, "digest": orNull(a.Digest)})
	}
	counts := map[string]any{}
	for _, problem := range problems {
		counts[string(problem)] = result.Counts[problem]
	}
	text, err := jsondoc.Format(map[string]any{"ok": ok, "digest": orNull(result.Digest), "arrays": arrays, "counts": counts}, "  ")
	if err == nil {
		fmt.Fprintf(out, "\n  ],%s\n", strings.TrimSpace(string(text))[1:])
	}
	return err
}
