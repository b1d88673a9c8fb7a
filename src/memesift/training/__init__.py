"""Fit, evaluate and retrain."""
