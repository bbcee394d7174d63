"""Timings beside the fastest peer and the arithmetic floor. Each runs in its own process."""
