package remotetest

import (
	"crypto/tls"
	"encoding/pem"
	"errors"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/gozarr/zarr/store"
	"github.com/gozarr/zarr/store/httpstore"
	"github.com/gozarr/zarr/store/storetest"
)

// serveTLS makes the server's certificate a root of this process. The roots are
// read once, which is enough since all test servers have the same certificate.
func serveTLS(t *testing.T, host string, http2 bool, handler http.HandlerFunc) string {
	listener, err := net.Listen("tcp", host+":0")
	must(t, err)
	server := &httptest.Server{Listener: listener, EnableHTTP2: http2, Config: &http.Server{Handler: handler, ErrorLog: log.New(io.Discard, "", 0)}}
	server.StartTLS()
	t.Cleanup(server.Close)
	roots := filepath.Join(t.TempDir(), "roots.pem")
	must(t, os.WriteFile(roots, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o600))
	t.Setenv("SSL_CERT_FILE", roots)
	return server.URL
}

func TestHTTPSThroughFaults(t *testing.T) {
	for protocol, http2 := range map[string]bool{"HTTP/1.1": false, "HTTP/2.0": true} {
		t.Run(protocol, func(t *testing.T) {
			storetest.RunReading(t, func(t *testing.T, objects map[string][]byte) store.Store {
				files, faulty := siteOf(objects), oneInFive(new(atomic.Int64))
				web, err := httpstore.Open(t.Context(), serveTLS(t, "127.0.0.1", http2, func(w http.ResponseWriter, r *http.Request) {
					if r.Proto != protocol {
						t.Errorf("a request came by %s", r.Proto)
					}
					faulty(w, r, files)
				})+"/a%20b/", shortPauses)
				must(t, err)
				return web
			})
		})
	}
}

func TestCertificateOfAnotherHost(t *testing.T) {
	address := serveTLS(t, "127.0.0.2", true, http.NotFound) // the certificate is for 127.0.0.1
	web, err := httpstore.Open(t.Context(), address+"?sig="+secret, shortPauses)
	must(t, err)
	_, _, err = read(t.Context(), web, "k")
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); !ok || strings.Contains(err.Error(), "attempts") || strings.Contains(err.Error(), secret) {
		t.Errorf("got error %v", err)
	}
}
