# With TARGET=cuda in .env: docker compose --file compose.yaml --file compose/cuda.yaml up --detach
x-gpus: &gpus
  deploy:
    resources:
      reservations:
        devices:
          - {driver: nvidia, count: all, capabilities: [gpu]}

services:
  memesift: *gpus
  retrainer: *gpus
