"""The `pbridge` command: argument parsing only."""
