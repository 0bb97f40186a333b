package cli

import "github.com/spf13/cobra"

func newRmCommand() *cobra.Command { return &cobra.Command{Use: "rm", Hidden: true} }
