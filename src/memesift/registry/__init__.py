"""Writes, verifies and unpacks the archives of model versions."""
