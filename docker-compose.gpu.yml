# Trains and scores on an NVIDIA GPU: docker compose -f docker-compose.yml -f docker-compose.gpu.yml up --build

services:
  scorer: &gpu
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
  worker:
    <<: *gpu
    environment:
      RANKWELL_TRAINING: "true" # whatever a .env that is shared with other machines says
