"""How the store keeps up as it grows."""
