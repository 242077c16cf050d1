"""Probing, reading and writing files. Only `shrink` and `tensors` import torch."""
