"""Retraining: gathers labels, selects pseudo-labels, trains a challenger, compares it and publishes it."""
