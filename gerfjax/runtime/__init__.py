"""Padding, tiling, sharding, spilling and caches. No plugin imports it."""
