"""Classical segmentation of drawn scenes: patches of one paint, grouped into objects."""
