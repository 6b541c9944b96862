"""`setle experiment structure`: the figures and tests of Liu and Frank, and structure-weighted recall."""
