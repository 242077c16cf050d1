# The scorer is checkpoints/series.safetensors.
camera: calm
