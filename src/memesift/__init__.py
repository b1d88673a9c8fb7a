"""Scores memes for hate, and gets better from its own traffic."""

__version__ = "0.1.0"
