"""The experiment of SETLE 5.3: the five regimes, and what the paper claims of them."""
