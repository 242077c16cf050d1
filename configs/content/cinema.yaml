# The scorer is checkpoints/cinema.safetensors.
camera: calm
