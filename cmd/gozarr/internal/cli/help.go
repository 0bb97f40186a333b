package cli

import (
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// commandGroup is a heading of the list of commands.
type commandGroup struct {
	title    string
	commands []*cobra.Command
}

func addGroups(root *cobra.Command, groups ...commandGroup) {
	for _, group := range groups {
		root.AddGroup(&cobra.Group{ID: group.title, Title: group.title + ":"})
		for _, cmd := range group.commands {
			cmd.GroupID = group.title
			cmd.SuggestFor = otherNames[cmd.Name()]
			root.AddCommand(cmd)
		}
	}
}

// otherNames has what people who know other tools may type for a command.
var otherNames = map[string][]string{
	"copy": {"concat", "convert", "cp", "rechunk", "subset"},
	"tree": {"list", "ls"},
	"cat":  {"dump", "head"},
	"rm":   {"delete", "remove"},
	"mv":   {"move", "rename"},
}

// storeAnnotation marks a flag that says how a location is reached. Nearly every command has these, so its help lists them apart.
const storeAnnotation = "store"

// addStoreFlags declares the flags that declare makes, and marks them.
func addStoreFlags(cmd *cobra.Command, declare func(*pflag.FlagSet)) {
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	declare(flags)
	flags.VisitAll(func(f *pflag.Flag) { f.Annotations = map[string][]string{storeAnnotation: nil} })
	cmd.Flags().AddFlagSet(flags)
}

func init() { cobra.AddTemplateFunc("flagSections", flagSections) }

// useFlagSections makes the help of root and its commands list the flags by flagSections.
func useFlagSections(root *cobra.Command) {
	root.SetUsageTemplate(strings.Replace(root.UsageTemplate(), ".LocalFlags.FlagUsages", "flagSections .LocalFlags", 1))
}

// flagSections describes a command's own flags, and then those of its stores.
func flagSections(all *pflag.FlagSet) string {
	own := pflag.NewFlagSet("", pflag.ContinueOnError)
	stores := pflag.NewFlagSet("", pflag.ContinueOnError)
	all.VisitAll(func(f *pflag.Flag) {
		if _, isStore := f.Annotations[storeAnnotation]; isStore {
			stores.AddFlag(f)
		} else {
			own.AddFlag(f)
		}
	})
	if !stores.HasFlags() {
		return own.FlagUsages()
	}
	return own.FlagUsages() + "\nFlags for stores:\n" + stores.FlagUsages()
}
