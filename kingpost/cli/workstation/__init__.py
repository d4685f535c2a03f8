"""The workstation's subcommands."""
