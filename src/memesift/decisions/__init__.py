"""Pure functions over arrays: calibrate, set thresholds, split, select pseudo-labels, gate."""
