"""The trainer of the fusion model."""
