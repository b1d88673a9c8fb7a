"""Erases posts and memes on request."""
