"""The stages that a worker runs on a batch, one in each module. `worker/pipeline.py` lists them in order."""
