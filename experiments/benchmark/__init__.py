"""Timings beside the fastest peer and the arithmetic floor. Each one runs in a process of its own."""
