"""Labelled episodes to train the SET encoder on (SETLE 3.3.3)."""
