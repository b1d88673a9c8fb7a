"""A version becomes a checked Scorer, which scores one meme or a file of them."""
