"""memesift's speed beside its peers'. See docs/speed.md."""
