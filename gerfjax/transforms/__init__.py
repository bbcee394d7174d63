"""Transforms: from a template to one or more channels."""
