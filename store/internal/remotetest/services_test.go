package remotetest

import (
	"context"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"log"
	mathrand "math/rand/v2"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/bloberror"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/container"

	"github.com/gozarr/zarr/internal/testing/testenv"
	"github.com/gozarr/zarr/store"
	"github.com/gozarr/zarr/store/azurestore"
	"github.com/gozarr/zarr/store/gcsstore"
	"github.com/gozarr/zarr/store/internal/objectstore"
	"github.com/gozarr/zarr/store/remote"
	"github.com/gozarr/zarr/store/s3store"
)

// The names and keys that .ci/servers/start gives the servers.
const (
	bucketName = "bkt"
	keyName    = "test"
	secret     = "testsecret"
)

var (
	azureKey = base64.StdEncoding.EncodeToString([]byte(secret))
	always   = store.Condition{}
	ifAbsent = store.Condition{IfAbsent: true}
)

// TestMain keeps the tester's own cloud accounts out of every test.
// It also makes the test binary a writing process when asked.
func TestMain(m *testing.M) {
	if row := os.Getenv(writerVariable); row != "" {
		if err := writeRow(context.Background(), os.Args[1], row); err != nil {
			log.Fatal(err)
		}
		return
	}
	for _, variable := range os.Environ() {
		name, _, _ := strings.Cut(variable, "=")
		if strings.HasPrefix(name, "AWS_") || strings.HasPrefix(name, "AZURE_") || name == "STORAGE_EMULATOR_HOST" {
			os.Unsetenv(name)
		}
	}
	os.Setenv("AWS_EC2_METADATA_DISABLED", "true")
	os.Setenv("AWS_CONFIG_FILE", os.DevNull)
	os.Setenv("AWS_SHARED_CREDENTIALS_FILE", os.DevNull)
	m.Run()
}

type service struct {
	name, variable string
	open           func(ctx context.Context, bucket, prefix string, opts ...remote.Option) (remote.Bucket, error)
	credentials    remote.Option
	leastPart      int64
}

var (
	s3    = service{"s3", "GOZARR_TEST_S3", s3store.Open, remote.AccessKey(keyName, secret), 5 << 20}
	azure = service{"az", "GOZARR_TEST_AZURE", azurestore.Open, remote.AccessKey(keyName, azureKey), 64 << 10}
	gcs   = service{"gs", "GOZARR_TEST_GCS", gcsstore.Open, remote.Anonymous(), 256 << 10}
)

func eachService(t *testing.T, test func(*testing.T, service)) {
	t.Helper()
	for _, s := range []service{s3, azure, gcs} {
		t.Run(s.name, func(t *testing.T) { test(t, s) })
	}
}

// endpoint returns the address of the real server, which has the bucket.
func (s service) endpoint(t *testing.T) string {
	t.Helper()
	endpoint := testenv.Var(t, s.variable)
	if s.name == azure.name {
		key, err := container.NewSharedKeyCredential(keyName, azureKey)
		must(t, err)
		client, err := container.NewClientWithSharedKeyCredential(endpoint+"/"+bucketName, key, nil)
		must(t, err)
		if _, err := client.Create(t.Context(), nil); !bloberror.HasCode(err, bloberror.ContainerAlreadyExists) {
			must(t, err)
		}
	}
	return endpoint
}

func (s service) at(t *testing.T, endpoint, prefix string, opts ...remote.Option) remote.Bucket {
	t.Helper()
	opts = append([]remote.Option{remote.Endpoint(endpoint), s.credentials, shortPauses}, opts...)
	bucket, err := s.open(t.Context(), bucketName, prefix, opts...)
	must(t, err)
	return bucket
}

func (s service) fresh(t *testing.T, opts ...remote.Option) remote.Bucket {
	t.Helper()
	return s.at(t, s.endpoint(t), rand.Text(), opts...)
}

func shortPauses(s *objectstore.Settings) { s.FirstPause = time.Millisecond }

func (s service) smallParts(settings *objectstore.Settings) { settings.PartSize = s.leastPart }

func serve(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

// meddler is given each request, and the handler that would answer it properly.
type meddler func(w http.ResponseWriter, r *http.Request, next http.Handler)

// proxy returns an address that stands for endpoint. It leaves the Host header
// alone, so that signatures hold.
func proxy(t *testing.T, endpoint string, meddle meddler) string {
	target, err := url.Parse(endpoint)
	must(t, err)
	transport := &http.Transport{DisableCompression: true, MaxIdleConnsPerHost: 64}
	t.Cleanup(transport.CloseIdleConnections)
	next := &httputil.ReverseProxy{
		Transport:    transport,
		Rewrite:      func(r *httputil.ProxyRequest) { r.Out.URL.Scheme, r.Out.URL.Host = target.Scheme, target.Host },
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) },
	}
	return serve(t, func(w http.ResponseWriter, r *http.Request) { meddle(w, r, next) }) + target.Path
}

func reset(http.ResponseWriter, *http.Request, http.Handler) { panic(http.ErrAbortHandler) }

func refuse(status int) meddler {
	return func(w http.ResponseWriter, _ *http.Request, _ http.Handler) { w.WriteHeader(status) }
}

// loseAnswer lets the request take effect, and then breaks the connection.
func loseAnswer(_ http.ResponseWriter, r *http.Request, next http.Handler) {
	next.ServeHTTP(httptest.NewRecorder(), r)
	panic(http.ErrAbortHandler)
}

// cutShort sends the headers and half of the body.
func cutShort(w http.ResponseWriter, r *http.Request, next http.Handler) {
	answer := httptest.NewRecorder()
	next.ServeHTTP(answer, r)
	if answer.Body.Len() > 0 {
		for name, values := range answer.Header() {
			w.Header()[name] = values
		}
		w.WriteHeader(answer.Code)
		_, _ = w.Write(answer.Body.Bytes()[:answer.Body.Len()/2])
		_ = http.NewResponseController(w).Flush()
	}
	panic(http.ErrAbortHandler)
}

// oneInFive fails every fifth request, in each way by turns.
func oneInFive(failures *atomic.Int64) meddler {
	faults := []meddler{loseAnswer, refuse(503), cutShort, reset, refuse(429), refuse(500)}
	var requests atomic.Int64
	return func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if requests.Add(1)%5 != 0 {
			next.ServeHTTP(w, r)
			return
		}
		faults[int(failures.Add(1))%len(faults)](w, r, next)
	}
}

func counting(requests *atomic.Int64) meddler {
	return func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		requests.Add(1)
		next.ServeHTTP(w, r)
	}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, got, want error) {
	t.Helper()
	if !errors.Is(got, want) {
		t.Errorf("got error %v, want %v", got, want)
	}
}

func noise(seed byte, n int) []byte {
	value := make([]byte, n)
	_, _ = mathrand.NewChaCha8([32]byte{seed}).Read(value)
	return value
}

func read(ctx context.Context, s store.Store, key string) (string, store.Condition, error) {
	obj, err := s.Open(ctx, key, store.Range{})
	if err != nil {
		return "", always, err
	}
	value := make([]byte, obj.Size())
	err = errors.Join(obj.ReadAt(ctx, value, 0), obj.Close())
	return string(value), store.Condition{IfVersion: obj.Version()}, err
}

// wantValue returns the condition that the key still has that value.
func wantValue(t *testing.T, s store.Store, key, want string) store.Condition {
	t.Helper()
	got, cond, err := read(t.Context(), s, key)
	if err != nil || got != want {
		t.Fatalf("%s holds %d bytes %.20q (error %v), want %d bytes %.20q", key, len(got), got, err, len(want), want)
	}
	return cond
}

func list(t *testing.T, s store.Lister, dir string, recursive bool) (keys []string) {
	t.Helper()
	for entry, err := range s.List(t.Context(), dir, recursive) {
		must(t, err)
		keys = append(keys, entry.Key)
	}
	return keys
}
