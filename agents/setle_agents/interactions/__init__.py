"""Clips of CREATE's tools at work, and the embeddings learned from them."""
