"""The HTTP routes, in one module for each subject."""
