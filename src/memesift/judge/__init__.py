"""Asks a vision-language model about the few memes that matter, after their posts have had a verdict."""
