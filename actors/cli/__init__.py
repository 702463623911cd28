"""The `p4` command."""
