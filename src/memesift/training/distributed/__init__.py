"""Runs one training in several processes, under `torchrun` or `accelerate launch`. Rank 0 is the leader."""
