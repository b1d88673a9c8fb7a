"""Detectors that turn a picture into region vectors."""
