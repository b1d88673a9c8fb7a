"""Memes in, logits out. A model is a frozen encoder, whose output is cached, and a trained head."""
