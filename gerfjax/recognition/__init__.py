"""Recognising people: a saved model, its thresholds, and a gallery."""
