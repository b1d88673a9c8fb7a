"""Runs TorchServe on the live version, and queues memes for its workers."""
