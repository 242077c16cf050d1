# The scorer is checkpoints/news.safetensors.
camera: calm
