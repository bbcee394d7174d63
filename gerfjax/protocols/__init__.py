"""Which walks train, enrol and probe: selections, splits, and the checks for leaks."""
