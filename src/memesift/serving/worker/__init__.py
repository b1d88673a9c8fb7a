"""The code that runs inside a TorchServe worker."""
