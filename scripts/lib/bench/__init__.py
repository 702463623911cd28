"""The benchmark. Each section is a function that takes the sizes to work at and yields figures."""
