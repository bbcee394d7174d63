"""Whole studies: runs of any method, saved model or outside result, and what is made of them."""
