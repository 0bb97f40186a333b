package objectstore

import (
	"io/fs"
	"os"
	"strconv"
	"strings"
)

// CredentialsError is a failure to get credentials. It hides its cause from
// errors.As, since a 404 from a service of tokens is not about any object.
type CredentialsError struct{ cause string }

// NoCredentials returns the error for a failure to get credentials.
func NoCredentials(cause error) error { return &CredentialsError{withoutSecrets(cause.Error())} }

func (e *CredentialsError) Error() string {
	return "no credentials (for a public bucket, use the option Anonymous, --anonymous): " + e.cause
}

// Is makes the error match fs.ErrPermission.
func (*CredentialsError) Is(target error) bool { return target == fs.ErrPermission }

// pathVariables name files of secrets, and are often given the secret itself by mistake.
var pathVariables = []string{
	"AWS_WEB_IDENTITY_TOKEN_FILE", "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE",
	"AZURE_FEDERATED_TOKEN_FILE", "AZURE_CLIENT_CERTIFICATE_PATH",
	"GOOGLE_APPLICATION_CREDENTIALS",
}

// outputLeads are the words after which an SDK quotes all that a helper program printed.
var outputLeads = []string{"parse failed of process output", "credentials: unable to parse"}

// shortestSecret keeps a short path from being found inside other words.
const shortestSecret = 12

// withoutSecrets takes out of an SDK's message what it quotes of its input.
func withoutSecrets(message string) string {
	for _, name := range pathVariables {
		if value := os.Getenv(name); len(value) >= shortestSecret {
			message = strings.NewReplacer(strconv.Quote(value), "$"+name, value, "$"+name).Replace(message)
		}
	}
	for _, lead := range outputLeads {
		if before, _, found := strings.Cut(message, lead); found {
			message = before + lead + " (what the helper gave is not shown)"
		}
	}
	return message
}
