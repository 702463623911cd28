"""Code that more than one actor needs."""
