"""The observer: comments on what a turn does, and can change nothing."""
