"""Measures moderators: second opinions, checks against trusted labels, disagreements, and the doubted labels."""
