"""Metrics: from channels to distances."""
