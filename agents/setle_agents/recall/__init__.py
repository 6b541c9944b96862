"""The `recall` agent: it learns nothing that it cannot get back from the memory."""
