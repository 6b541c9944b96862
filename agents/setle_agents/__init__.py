"""Environments, agents and experiments."""
