"""Pure functions on arrays: calibration, thresholds, metrics, splits, the gate, and the choice of pseudo-labels."""
