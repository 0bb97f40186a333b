package s3store

import (
	"cmp"
	"os"
	"strings"

	"github.com/aws/aws-sdk-go-v2/config"
)

// profileIsVirtualHosted reports whether the AWS profile in use has the setting
// addressing_style = virtual. The AWS CLI and boto3 heed it, but the Go SDK
// neither heeds it nor shows it.
func profileIsVirtualHosted() bool {
	text, err := os.ReadFile(cmp.Or(os.Getenv("AWS_CONFIG_FILE"), config.DefaultSharedConfigFilename()))
	profile := cmp.Or(os.Getenv("AWS_PROFILE"), os.Getenv("AWS_DEFAULT_PROFILE"), "default")
	return err == nil && addressingStyle(string(text), profile) == "virtual"
}

// addressingStyle returns that setting of a profile in an AWS config file, or "".
func addressingStyle(file, profile string) (style string) {
	inProfile := false
	for line := range strings.Lines(file) {
		line = strings.TrimSpace(line)
		if rest, isSection := strings.CutPrefix(line, "["); isSection {
			section, _, _ := strings.Cut(rest, "]")
			section = strings.Join(strings.Fields(section), " ")
			inProfile = section == "profile "+profile || (section == "default" && profile == "default")
		}
		name, value, _ := strings.Cut(line, "=")
		if inProfile && strings.TrimSpace(name) == "addressing_style" {
			style = strings.TrimSpace(value)
		}
	}
	return style
}
