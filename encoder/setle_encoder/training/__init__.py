"""Training the SET encoder on the episodes in a memory (SETLE 3.3 and 4.1)."""
