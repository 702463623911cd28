"""The executor: runs a turn's tools and checks in its workspace, and lands the result."""
