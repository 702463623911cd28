"""What the benchmark and the chaos run share: a scratch runtime, and a model that is a function."""
