"""The `smoothbench` command and its subcommands."""
