package cli

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/net/netutil"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/server"
	"github.com/gozarr/zarr/store/location"
)

const (
	// mostConnections are served at once, and the others wait.
	mostConnections = 1024
	// lastAnswers is how long the answers under way may take once the server is told to stop.
	lastAnswers = 3 * time.Second
)

type serveFlags struct {
	stores         storeFlags
	listen         string
	origins, hosts []string
}

func newServeCommand() *cobra.Command {
	f := &serveFlags{}
	cmd := &cobra.Command{
		Use:   "serve LOCATION",
		Short: "Serve a location as a read-only Zarr store over HTTP",
		Long: `Serve a location as a read-only Zarr store over HTTP, and print its URL.

napari, Neuroglancer, vizarr and xarray open that URL, even if the location is a
NetCDF file or a TIFF. A viewer in a browser needs its origin given to --cors.

Zarr is served as it is stored at each moment. A file of another format is served in
uncompressed chunks, and a TIFF's image is the array /0. Every group has consolidated
metadata. The cause of a failure goes to standard error, and not to the client.

Nothing outside the location is served, nor a hidden name. A symbolic link is followed
only if it is relative and stays inside, even to a hidden file. There is no password:
whoever reaches the address can read the data. On loopback, it answers only for
localhost, IP addresses and the names given to --host, so that no web page gets in by
pointing its own name there. It holds 1,024 connections. Ctrl-C ends the server.`,
		Example: `  gozarr serve weather.nc
  gozarr serve brain.zarr --listen 127.0.0.1:9000 --cors http://localhost:8080`,
		Args: needArgs("LOCATION"),
		RunE: func(cmd *cobra.Command, args []string) error {
			if _, _, err := net.SplitHostPort(f.listen); err != nil {
				return usagef("--listen takes a host and a port, such as 127.0.0.1:8000")
			}
			return f.stores.read(cmd.Context(), args[0], withNode(cmd.Context(), func(at *location.Location, node zarr.Node) error {
				return f.run(cmd, at, node)
			}))
		},
	}
	cmd.Flags().StringVar(&f.listen, "listen", "127.0.0.1:8000", "`ADDRESS` to listen on; the port 0 picks a free one")
	cmd.Flags().StringArrayVar(&f.origins, "cors", nil, "let web pages from this `ORIGIN` read the data, or with '*' every page; may be repeated")
	cmd.Flags().StringArrayVar(&f.hosts, "host", nil, "on loopback, also answer requests for this host `NAME`, as a proxy sends them; may be repeated")
	for _, name := range []string{"listen", "cors", "host"} {
		offer(cmd, name)
	}
	f.stores.addReading(cmd)
	return cmd
}

func (f *serveFlags) run(cmd *cobra.Command, at *location.Location, node zarr.Node) error {
	warn := func(message string) { notef(cmd, "warning: %s", message) }
	handler, err := server.New(cmd.Context(), node, server.CORS(f.origins...), server.Warn(warn))
	if errors.Is(err, fs.ErrInvalid) {
		return usagef("--cors: %w", err)
	} else if err != nil {
		return fmt.Errorf("%s: %w", at, err)
	}
	listener, err := new(net.ListenConfig).Listen(cmd.Context(), "tcp", f.listen)
	if err != nil {
		return advise(err, "Choose another address with --listen.")
	}
	if listener.Addr().(*net.TCPAddr).IP.IsLoopback() {
		handler = f.refuseOtherHosts(handler)
	} else {
		warn(fmt.Sprintf("whoever reaches %s can read %s", listener.Addr(), at))
	}
	if _, err := fmt.Fprintf(cmd.OutOrStdout(), "http://%s/\n", listener.Addr()); err != nil {
		return errors.Join(err, listener.Close())
	}
	return serveUntil(cmd.Context(), netutil.LimitListener(listener, mostConnections), handler)
}

// refuseOtherHosts keeps out a web page that has pointed its own name at loopback, and so needs no leave by CORS.
func (f *serveFlags) refuseOtherHosts(next http.Handler) http.Handler {
	listening, _, _ := net.SplitHostPort(f.listen) // it was checked
	names := append([]string{"", "localhost", listening}, f.hosts...)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		host := (&url.URL{Host: r.Host}).Hostname()
		_, err := netip.ParseAddr(host)
		if err != nil && !slices.ContainsFunc(names, func(name string) bool { return strings.EqualFold(name, host) }) {
			http.Error(w, "This server does not answer for that host name. Start it with --host NAME.", http.StatusMisdirectedRequest)
			return
		}
		next.ServeHTTP(w, r)
	})
}

// serveUntil serves until ctx ends, which is no error.
func serveUntil(ctx context.Context, listener net.Listener, handler http.Handler) error {
	s := &http.Server{
		Handler:        handler,
		ReadTimeout:    20 * time.Second,
		WriteTimeout:   2 * time.Minute, // the handler extends it for a large answer
		IdleTimeout:    2 * time.Minute,
		MaxHeaderBytes: 32 << 10,
	}
	failed := make(chan error, 1)
	go func() { failed <- s.Serve(listener) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	ending, cancel := context.WithTimeout(context.WithoutCancel(ctx), lastAnswers)
	defer cancel()
	if s.Shutdown(ending) != nil {
		return s.Close()
	}
	return nil
}
