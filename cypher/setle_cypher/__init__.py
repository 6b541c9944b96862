"""Every Cypher text of setle, as files."""
