"""`p4 eval`: which models can do this work. docs/evaluation.md describes it."""
