"""What an interaction looks like, as a vector (SETLE 3.2.2)."""
