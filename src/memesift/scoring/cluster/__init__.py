"""Batch scoring on Dask. Only the workers import PyTorch."""
