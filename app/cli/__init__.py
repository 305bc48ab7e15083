"""The `limen` command, one thin module a subcommand."""
