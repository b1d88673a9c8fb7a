# With TARGET=cuda in .env: docker compose --file compose.yaml --file compose/cuda.yaml up --detach
x-gpus: &gpus
  environment:
    MEMESIFT_DEVICE: cuda  # so that a container that cannot use its GPU fails, and does not fall back to the CPU
  deploy:
    resources:
      reservations:
        devices:
          - {driver: nvidia, count: all, capabilities: [gpu]}

services:
  memesift: *gpus
  retrainer: *gpus
