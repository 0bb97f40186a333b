package remotetest

import (
	"errors"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gozarr/zarr/internal/testing/testenv"
	"github.com/gozarr/zarr/store/remote"
)

// TestMisplacedCredentialsAreNotShown makes the mistakes whose errors the SDKs
// explain by quoting what they were given. Each names the one source of
// credentials to use, which fails before it can make a request.
func TestMisplacedCredentialsAreNotShown(t *testing.T) {
	const hidden = "s3cr3t"
	file := func(t *testing.T, content string) string {
		path := filepath.Join(t.TempDir(), "file")
		must(t, os.WriteFile(path, []byte(content), 0o600))
		return path
	}
	address := serve(t, func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusTeapot) })
	withTLS := strings.Replace(address, "http:", "https:", 1) // Google's credentials are not looked for otherwise
	for name, c := range map[string]struct {
		service
		endpoint, advice string
		misplace         func(*testing.T)
	}{
		"a key in place of its path": {gcs, withTLS, "GOOGLE_APPLICATION_CREDENTIALS", func(t *testing.T) {
			t.Setenv("GOOGLE_APPLICATION_CREDENTIALS", `{"type": "service_account", "private_key": "`+hidden+`"}`)
		}},
		"a token in place of its path": {s3, address, "AWS_WEB_IDENTITY_TOKEN_FILE", func(t *testing.T) {
			t.Setenv("AWS_ENDPOINT_URL", address)
			t.Setenv("AWS_ROLE_ARN", "arn:aws:iam::1:role/test")
			t.Setenv("AWS_WEB_IDENTITY_TOKEN_FILE", "header."+hidden+".signature")
		}},
		"an AWS helper that prints no JSON": {s3, address, "process output", func(t *testing.T) {
			testenv.Program(t, "sh")
			t.Setenv("AWS_CONFIG_FILE", file(t, "[default]\ncredential_process = echo "+hidden+"\n"))
		}},
	} {
		t.Run(name, func(t *testing.T) {
			c.misplace(t)
			bucket, err := c.open(t.Context(), bucketName, "", remote.Endpoint(c.endpoint), shortPauses)
			if err == nil {
				_, _, err = read(t.Context(), bucket, "k")
			}
			if !errors.Is(err, fs.ErrPermission) || strings.Contains(err.Error(), hidden) || !strings.Contains(err.Error(), c.advice) {
				t.Errorf("got error %v", err)
			}
		})
	}
}
