"""Resumable experiments and their reports."""
