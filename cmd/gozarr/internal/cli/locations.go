package cli

import (
	"context"
	"errors"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/gozarr/zarr/store"
	"github.com/gozarr/zarr/store/location"
	"github.com/gozarr/zarr/store/remote"
)

// storeFlags says how a command reaches its locations.
type storeFlags struct {
	anonymous, forbiddenIsAbsent bool
	requesterPays, virtualHosted bool
	noSync, singleWriter         bool
	billingProject               string
	headers                      headerFlag
	allowed                      []string
	commit                       commitFlags
}

// addReading declares the flags of a command that only reads.
func (s *storeFlags) addReading(cmd *cobra.Command) {
	addStoreFlags(cmd, func(flags *pflag.FlagSet) {
		flags.BoolVar(&s.anonymous, "anonymous", false, "use a public bucket without looking for credentials")
		flags.BoolVar(&s.forbiddenIsAbsent, "forbidden-is-absent", false, "take the answer 403 Access Denied to mean that an object is absent")
		flags.BoolVar(&s.requesterPays, "requester-pays", false, "agree to pay for the requests to an S3 or Google bucket that demands it")
		flags.StringVar(&s.billingProject, "billing-project", "", "`PROJECT` that pays for the requests to a Google bucket")
		flags.BoolVar(&s.virtualHosted, "virtual-hosted", false, "address a bucket on a custom S3 endpoint as BUCKET.HOST")
		flags.Var(&s.headers, "header", "send 'Name: value' to web servers, or each line of @FILE; may be repeated")
		flags.StringArrayVar(&s.allowed, "allow", nil, "let kerchunk references and virtual chunks lead to the path or URL `PREFIX`; may be repeated")
	})
	offer(cmd, "billing-project")
	offer(cmd, "header")
}

// addWriting declares the flags of a command that writes, which include those for reading.
func (s *storeFlags) addWriting(cmd *cobra.Command) {
	s.addWritingNoCommit(cmd)
	s.commit.add(cmd)
}

// addWritingNoCommit is addWriting for a command that never makes a commit to a repository.
func (s *storeFlags) addWritingNoCommit(cmd *cobra.Command) {
	s.addReading(cmd)
	addStoreFlags(cmd, func(flags *pflag.FlagSet) {
		flags.BoolVar(&s.noSync, "no-sync", false, "do not wait for the disk: faster, but a power cut may lose the write")
		flags.BoolVar(&s.singleWriter, "single-writer", false, "promise that nothing else writes here, for a service without conditional writes")
	})
}

// read calls use with the location that text names, and then closes it.
func (s *storeFlags) read(ctx context.Context, text string, use func(*location.Location) error) error {
	return s.with(ctx, text, use)
}

// write is read for a location that may change. If use fails, a zip stays as it was. In a repository, all that it does is one commit.
func (s *storeFlags) write(ctx context.Context, text string, use func(*location.Location) error) error {
	return s.with(ctx, text, func(at *location.Location) error { return s.commit.after(ctx, at, use) }, location.Writable())
}

// options adds those that the flags ask for.
func (s *storeFlags) options(opts ...location.Option) []location.Option {
	opts = slices.Concat(opts,
		optionIf(s.anonymous, location.Remote(remote.Anonymous())),
		optionIf(s.forbiddenIsAbsent, location.Remote(remote.ForbiddenIsAbsent())),
		optionIf(s.requesterPays, location.Remote(remote.RequesterPays())),
		optionIf(s.virtualHosted, location.Remote(remote.VirtualHosted())),
		optionIf(s.singleWriter, location.Remote(remote.SingleWriter())),
		optionIf(s.noSync, location.Local(store.NoSync())))
	opts = append(opts, location.Remote(remote.BillingProject(s.billingProject)), location.Allow(s.allowed...))
	for _, line := range s.headers.lines {
		opts = append(opts, location.Remote(remote.Header(splitHeader(line))))
	}
	return opts
}

// asUsage makes wrong usage of text that is no location.
func asUsage(err error) error {
	if errors.Is(err, location.ErrInvalid) {
		return &usageError{err}
	}
	return err
}

func (s *storeFlags) with(ctx context.Context, text string, use func(*location.Location) error, opts ...location.Option) error {
	at, err := location.Open(ctx, text, s.options(opts...)...)
	if err != nil {
		return asUsage(err)
	}
	if err := use(at); err != nil {
		return errors.Join(err, at.Discard())
	}
	return at.Close()
}
