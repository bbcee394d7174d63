"""Datasets and protocols: which walks there are, and which train, enrol and probe."""
