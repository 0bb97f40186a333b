package cli

import "github.com/spf13/cobra"

func newMvCommand() *cobra.Command { return &cobra.Command{Use: "mv", Hidden: true} }
