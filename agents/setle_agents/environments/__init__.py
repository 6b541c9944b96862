"""Environments, and how each is perceived."""
