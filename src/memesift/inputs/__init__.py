"""Turns bytes and files into memes. No other package decodes a picture, cleans text or reads a data file."""
