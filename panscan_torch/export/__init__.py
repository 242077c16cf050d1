"""Crop paths as files: one module per format."""
