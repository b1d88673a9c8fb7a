"""The gateway, and the TorchServe handler behind it."""
