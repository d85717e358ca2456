# Trains and scores on an NVIDIA GPU: docker compose -f docker-compose.yml -f docker-compose.gpu.yml up --build

services:
  worker: &gpu
    build:
      context: .
      args:
        TORCH_INDEX: https://pypi.org/simple # on Linux, this torch is the CUDA build
    deploy:
      resources:
        reservations:
          devices:
            - driver: nvidia
              count: all
              capabilities: [gpu]
  scorer: *gpu
