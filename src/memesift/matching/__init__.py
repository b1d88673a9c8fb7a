"""Decides which pictures are copies of each other, and which memes a label covers."""
