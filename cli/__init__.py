"""The command line: its entry point, shared options, commands and output."""
