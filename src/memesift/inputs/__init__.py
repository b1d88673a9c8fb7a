"""Bytes and files in, memes out: the only place that decodes a picture, cleans text or reads a data file."""
