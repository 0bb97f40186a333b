package cli

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Secrets in arguments are a URL's password and query, and a header's value. Any
// argument may hold one by mistake, and any error may quote its argument. So they
// are found once, and taken out of each message as it is printed.

const (
	hiddenText = "***"
	// shortestSecret keeps a short value from being found inside other words.
	shortestSecret = 6
)

var (
	// The slashes may be missing, as in a mistyped URL.
	userPattern  = regexp.MustCompile(`(?i)(?:^|https?:/+)([^/\s]*:[^/\s]*)@|https?:/+([^/?\s]+)@`)
	queryPattern = regexp.MustCompile(`(?s)(?::/[^?]*\?(.+))|\?([\w.%-]+=.+)`)
	// headerPattern knows the usual headers for credentials, wherever they were put.
	headerPattern = regexp.MustCompile(`(?is)^[\w=@-]*(?:authorization|cookie|-key|-token)[\w-]*:\s*(\S.*)`)
)

// secretsIn returns the secret parts of an argument.
func secretsIn(arg string) []string {
	var found []string
	if user := userIn(arg); user != "" {
		_, password, _ := strings.Cut(user, ":")
		found = append(found, user+"@", password)
	}
	if match := queryPattern.FindStringSubmatch(arg); match != nil {
		query := cmp.Or(match[1], match[2])
		found = append(found, "?"+query, query)
		for pair := range strings.SplitSeq(query, "&") {
			_, value, _ := strings.Cut(pair, "=")
			found = append(found, value)
		}
	}
	if match := headerPattern.FindStringSubmatch(arg); match != nil {
		found = append(found, match[1])
	}
	if value, isHeader := strings.CutPrefix(arg, "--header="); isHeader && !strings.HasPrefix(value, "@") {
		_, content, _ := strings.Cut(value, ":")
		found = append(found, strconv.Quote(value), strings.TrimSpace(content))
	}
	return found
}

// userIn returns the user and password of a URL in arg, or "".
func userIn(arg string) string {
	_, rest, isURL := strings.Cut(arg, "://")
	if !isURL {
		match := userPattern.FindStringSubmatch(arg)
		if match == nil {
			return ""
		}
		return cmp.Or(match[1], match[2])
	}
	authority := rest[:strings.IndexAny(rest+"/", "/?")]
	if _, err := url.Parse("//" + authority); err != nil {
		authority = rest // a password with a slash in it
	}
	user := authority[:max(strings.LastIndex(authority, "@"), 0)]
	// In a bucket's URL, a name alone is an Azure container.
	if !strings.Contains(user, ":") && !userPattern.MatchString(arg) {
		return ""
	}
	return user
}

// newRedactor returns what takes the secrets of a command line out of a message.
func newRedactor(args []string) *strings.Replacer {
	var secrets []string
	for i, arg := range args {
		if i > 0 && args[i-1] == "--header" {
			arg = "--header=" + arg
		}
		for _, secret := range secretsIn(arg) {
			if len(secret) < shortestSecret && !strings.ContainsAny(secret, `?@"`) {
				continue
			}
			quoted := strconv.Quote(secret)
			secrets = append(secrets, secret, quoted[1:len(quoted)-1])
			if plain, err := url.PathUnescape(secret); err == nil {
				secrets = append(secrets, plain)
			}
		}
	}
	// Of the secrets that begin at one place, the replacer takes the first.
	slices.SortFunc(secrets, func(a, b string) int { return len(b) - len(a) })
	var pairs []string
	for _, secret := range secrets {
		switch {
		case strings.HasPrefix(secret, "?"):
			pairs = append(pairs, secret, "?"+hiddenText)
		case strings.HasSuffix(secret, "@"):
			pairs = append(pairs, secret, hiddenText+"@")
		default:
			pairs = append(pairs, secret, hiddenText)
		}
	}
	return strings.NewReplacer(pairs...)
}

// redactorKey holds, in a context, the redactor of the command line.
type redactorKey struct{}

// redact takes the command line's secrets out of a message.
func redact(ctx context.Context, message string) string {
	if redactor, ok := ctx.Value(redactorKey{}).(*strings.Replacer); ok {
		return redactor.Replace(message)
	}
	return message
}

// An argument or a flag's value env://GOZARR_NAME stands for the value of that
// variable, which other users of a machine cannot see as they can a list of arguments.
var variablePattern = regexp.MustCompile(`^(--[\w-]+=)?env://(GOZARR_\w+)$`)

// expandVariables returns args with each reference to a variable replaced by its value.
func expandVariables(args []string) ([]string, error) {
	expanded := slices.Clone(args)
	for i, arg := range args {
		match := variablePattern.FindStringSubmatch(arg)
		if match == nil {
			continue
		}
		value := os.Getenv(match[2])
		if value == "" {
			return nil, fmt.Errorf("the variable %s, which holds an argument, is not set", match[2])
		}
		expanded[i] = match[1] + value
	}
	return expanded, nil
}

// hideSecrets is the reverse of [expandVariables] for the arguments that hold a
// secret. It adds their variables to env.
func hideSecrets(args, env []string) (hidden, fullEnv []string) {
	hidden = slices.Clone(args)
	for i, arg := range args {
		if len(secretsIn(arg)) > 0 {
			name := fmt.Sprintf("GOZARR_ARGUMENT_%d", len(env))
			env = append(env, name+"="+arg)
			hidden[i] = "env://" + name
		}
	}
	return hidden, env
}
