"""Datasets: which walks there are, whether raw or prepared for TFDS."""
