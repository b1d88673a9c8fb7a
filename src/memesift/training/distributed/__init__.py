"""One training in several processes, under `torchrun` or `accelerate launch`. The first leads, and the rest follow."""
