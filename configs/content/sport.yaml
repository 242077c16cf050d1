# The scorer is checkpoints/sport.safetensors.
camera: calm
