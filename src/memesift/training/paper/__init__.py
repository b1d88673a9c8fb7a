"""Reproduces Table 2 of "The Hateful Memes Challenge Next Move"."""
