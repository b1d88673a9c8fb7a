"""The workflow of review tasks, labels, appeals and quarantine. Its states and transitions are in `states.py`."""
