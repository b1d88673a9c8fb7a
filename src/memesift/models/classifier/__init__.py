"""A Hugging Face text or image classifier that was trained elsewhere, and is served as it is."""
