"""Fits the fusion model's head."""
