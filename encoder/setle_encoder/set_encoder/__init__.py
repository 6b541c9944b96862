"""The SET encoder (SETLE 3.3). Only `module`, `torch_runner` and `export` import torch."""
