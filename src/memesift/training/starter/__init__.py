"""Builds the starter model."""
