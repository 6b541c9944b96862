"""Where things go in each figure. The templates turn these into SVG."""
