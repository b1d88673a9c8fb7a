"""Models turn memes into logits. `protocol.py` says what a model must do, and `registry.py` lists the kinds."""
