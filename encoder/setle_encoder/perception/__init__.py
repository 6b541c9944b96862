"""Perceivers for images."""
