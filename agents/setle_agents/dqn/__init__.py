"""Double DQN, from pixels or from an enriched working graph: section 5 of SETLE."""
