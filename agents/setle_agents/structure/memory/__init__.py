"""Structure learning on top of the memory."""
