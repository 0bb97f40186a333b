package objectstore

import (
	"errors"
	"fmt"
	"strings"
	"testing"
)

func TestCredentialsErrorShowsNoSecret(t *testing.T) {
	const key = "-----BEGIN KEY-----\ns3cr3t"
	t.Setenv("AZURE_CLIENT_CERTIFICATE_PATH", key)
	for cause, want := range map[string]string{
		fmt.Sprintf("failed to read %q: open %s: no such file", key, key): "open $AZURE_CLIENT_CERTIFICATE_PATH: no such file",
		`credentials: unable to parse "response": s3cr3t`:                 "unable to parse",
	} {
		if got := NoCredentials(errors.New(cause)).Error(); strings.Contains(got, "s3cr3t") || !strings.Contains(got, want) {
			t.Errorf("%q became %q", cause, got)
		}
	}
}
