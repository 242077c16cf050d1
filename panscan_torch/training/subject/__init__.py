"""Training of the subject network: `python -m panscan_torch.training.subject`."""
