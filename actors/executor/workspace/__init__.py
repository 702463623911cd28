"""A turn's private copy, what changed in it, and how that reaches the project. See docs/workspace.md."""
