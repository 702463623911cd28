"""Kills and freezes the processes of a scratch runtime while it works, then audits what it did."""
