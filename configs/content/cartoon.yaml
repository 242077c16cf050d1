# The scorer is checkpoints/cartoon.safetensors.
camera: calm
