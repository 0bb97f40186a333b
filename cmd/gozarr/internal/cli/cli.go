// Package cli is the gozarr command: flags and printing, one file per command.
// It may import every layer of the library.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime/debug"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/gozarr/zarr/cmd/gozarr/internal/sweepexec"
	"github.com/gozarr/zarr/internal/failure"
	"github.com/gozarr/zarr/internal/format/display"
)

const (
	exitDone   = 0
	exitFailed = 1
	exitUsage  = 2
)

// Main runs the command line of this process and returns its exit status.
func Main() int {
	if sweepexec.RunWatchdog(os.Args[1:]) {
		return exitDone
	}
	signals := []os.Signal{os.Interrupt, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) { // as it is under nohup
		signals = append(signals, syscall.SIGHUP)
	}
	ctx, stop := signal.NotifyContext(context.Background(), signals...)
	defer stop()
	// After the first signal, a second one ends the process at once.
	context.AfterFunc(ctx, stop)
	if len(os.Args) > 1 && os.Args[1] == supervisedSwitch {
		// Writing to a parent that has died must not end the command before it has stopped its job.
		signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
		return runSupervised(ctx, os.Args[2:], os.Stdin, os.Stdout, os.Stderr)
	}
	return run(ctx, os.Args[1:], os.Stdin, os.Stdout, os.Stderr)
}

func run(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	args, err := expandVariables(args)
	if err != nil {
		fmt.Fprintln(stderr, "gozarr:", display.Text(err.Error()))
		return exitUsage
	}
	end := execute(ctx, args, stdin, stdout, stderr)
	switch {
	case end.status == exitUsage:
		fmt.Fprintf(stderr, "%s: %s\nRun '%[1]s --help' for usage.\n", end.command, end.message)
	case end.kind != "":
		fmt.Fprintf(stderr, "%s: %s%s\n", end.command, end.message, end.advice)
	}
	return end.status
}

// ending is how a command line ended.
type ending struct {
	status int
	// kind is empty unless a failure is yet to be told. advice is empty, or begins with a newline.
	command, kind, message, advice string
}

func execute(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) ending {
	ctx = context.WithValue(ctx, redactorKey{}, newRedactor(args))
	root := newRoot()
	root.SetArgs(append([]string{}, args...)) // cobra takes nil to mean os.Args
	root.SetIn(stdin)
	root.SetOut(stdout)
	root.SetErr(stderr)
	started := false
	visit(root, func(cmd *cobra.Command) {
		if work := cmd.RunE; work != nil {
			cmd.RunE = func(cmd *cobra.Command, args []string) error {
				started = true
				return work(cmd, args)
			}
		}
	})

	cmd, err := root.ExecuteContextC(ctx)
	if err == nil {
		return ending{status: exitDone}
	}
	if errors.Is(err, errReported) {
		return ending{status: exitFailed}
	}
	end := ending{status: exitFailed, command: cmd.CommandPath(), kind: failure.Kind(err)}
	end.message = display.Lines(strings.TrimSpace(redact(ctx, err.Error())))
	if ctx.Err() != nil && (errors.Is(err, context.Canceled) || errors.Is(err, context.Cause(ctx))) {
		end.kind, end.message = failure.Interrupted, "interrupted"
		if advised, ok := errors.AsType[*advisedError](err); ok {
			end.message += "\n" + display.Lines(redact(ctx, advised.advice))
		}
	}
	if _, usage := errors.AsType[*usageError](err); usage || !started {
		end.status, end.kind = exitUsage, failure.Invalid
	} else if advice := adviceFor(cmd, err); advice != "" {
		end.advice = "\n" + advice
	}
	return end
}

func newRoot() *cobra.Command {
	root := &cobra.Command{
		Use:   "gozarr",
		Short: "Inspect, read, write and convert Zarr arrays",
		Long: `Inspect, read, write and convert Zarr arrays, format 2 and 3.

A LOCATION is a path or a URL (http, https, s3, gs, az, file). It may go on into
what it names:

  x.zarr/t2m     a member of a hierarchy; its zarr.json or .zarray means it too
  x.zip/t2m      the same in a zip, which is named .zip or .ozx
  x.npy          a NumPy array
  x.nc/t2m       a variable of a NetCDF, HDF5, TIFF, .npz or kerchunk file, read-only
  repo@v1/t2m    a member of an Icechunk repository, at a branch, tag or snapshot

A new hierarchy is not given the name of such a file; write x.nc/ for a folder of
that name. An argument env://GOZARR_NAME stands for the value of that variable,
which keeps a secret out of the command line.

cat, stats, put, verify, diff and plot hold a few blocks of whole chunks, whatever
the size of the array. Where the chunks do not suit the order that is needed, up to
8 GiB at a time pass through a file in $TMPDIR; without room there, they are slower.

Data goes to standard output, and messages to standard error. Ctrl-C stops cleanly,
and a second one at once. Exit status: 0 done, 1 failed or stopped, 2 wrong usage.`,
		Example: `  gozarr tree weather.zarr
  gozarr cat weather.zarr/t2m --select time=0,lat=0:4
  gozarr copy weather.zarr series.zarr --chunks time=-1,lat=16,lon=16`,
		Version:       version(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	addGroups(root,
		commandGroup{"Look at data", []*cobra.Command{
			newInfoCommand(), newTreeCommand(), newCatCommand(), newStatsCommand(), newPlotCommand(), newServeCommand(),
		}},
		commandGroup{"Convert and extend datasets", []*cobra.Command{
			newCopyCommand(), newAppendCommand(), newPyramidCommand(), newMigrateCommand(),
		}},
		commandGroup{"Make and change arrays", []*cobra.Command{
			newCreateCommand(), newPutCommand(), newAttrsCommand(), newResizeCommand(), newMvCommand(), newRmCommand(), newConsolidateCommand(),
		}},
		commandGroup{"Check data", []*cobra.Command{newVerifyCommand(), newDiffCommand()}},
	)
	root.AddCommand(newCodecsCommand(), newRepoCommand(), newSweep())
	useFlagSections(root)
	root.InitDefaultCompletionCmd()
	visit(root, func(cmd *cobra.Command) {
		if cmd.Name() == "completion" {
			cmd.Example = "  source <(gozarr completion bash)"
			for _, shell := range cmd.Commands() {
				shell.Example = "  " + shell.CommandPath() + " > gozarr." + shell.Name()
			}
		}
		if !cmd.Runnable() {
			cmd.Args, cmd.RunE = cobra.ArbitraryArgs, needSubcommand
		}
	})
	return root
}

// needSubcommand runs in place of a command that only holds others.
func needSubcommand(cmd *cobra.Command, args []string) error {
	if len(args) == 0 {
		cmd.SetOut(cmd.ErrOrStderr())
		if err := cmd.Help(); err != nil {
			return err
		}
		return usagef("a command is needed")
	}
	// Any word of two letters is within two edits of rm.
	cmd.SuggestionsMinimumDistance = min(2, (len(args[0])+1)/2)
	if near := cmd.SuggestionsFor(args[0]); len(near) > 0 {
		return usagef("unknown command %q; did you mean %s?", args[0], strings.Join(near, " or "))
	}
	return usagef("unknown command %q", args[0])
}

func visit(cmd *cobra.Command, do func(*cobra.Command)) {
	do(cmd)
	for _, sub := range cmd.Commands() {
		visit(sub, do)
	}
}

// release is the version that the linker sets for a release.
var release string

func version() string {
	if release != "" {
		return release
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}

// terminalSize returns the size of the terminal that stream is, or zeros if it is none.
func terminalSize(stream any) (columns, rows int) {
	file, ok := stream.(*os.File)
	if !ok || !term.IsTerminal(int(file.Fd())) {
		return 0, 0
	}
	columns, rows, err := term.GetSize(int(file.Fd()))
	if err != nil || columns <= 0 || rows <= 0 {
		return 80, 24
	}
	return columns, rows
}

func isTerminal(stream any) bool {
	columns, _ := terminalSize(stream)
	return columns > 0
}

// notef writes a line for the user to standard error, with control characters escaped and secrets left out.
func notef(cmd *cobra.Command, format string, args ...any) {
	line := display.Text(redact(cmd.Context(), fmt.Sprintf(format, args...)))
	warning, isWarning := strings.CutPrefix(line, "warning: ")
	switch s := supervisorOf(cmd.Context()); {
	case s == nil:
		fmt.Fprintln(cmd.ErrOrStderr(), line)
	case isWarning:
		s.send(event{"event": "warning", "message": warning})
	default:
		s.send(event{"event": "note", "message": line})
	}
}
