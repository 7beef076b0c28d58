"""One thin module for each subcommand. Each imports its work inside the command, to keep --help quick."""
