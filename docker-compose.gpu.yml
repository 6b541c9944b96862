# docker compose -f docker-compose.yml -f docker-compose.gpu.yml up --build
#
# Gives the worker PyTorch's CUDA build and one NVIDIA GPU. The host needs the NVIDIA Container Toolkit.
services:
  worker:
    build:
      args:
        TORCH_BACKEND: ""
    deploy:
      resources:
        reservations:
          devices:
            - {driver: nvidia, count: 1, capabilities: [gpu]}
