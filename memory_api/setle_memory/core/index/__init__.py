"""Finding things in RAM: by key, and by cosine."""
