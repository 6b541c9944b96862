"""Enrichment of a working graph with recalled nodes: SETLE 5.2, Algorithms 2 and 3."""
