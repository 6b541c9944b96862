"""One engine for every model: a beam search over the seatings of Chinese restaurants."""
