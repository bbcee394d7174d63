"""The harness, its error rates and statistics, and what a run writes."""
