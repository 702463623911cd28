"""The dashboard: a web page for watching and steering turns."""
