"""Benchmarks, one stage a file. Each stage's `run` takes a Workload and yields Results."""
