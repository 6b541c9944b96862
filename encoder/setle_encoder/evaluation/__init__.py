"""How good an encoder is: by the paper's clustering scores, and by what it retrieves."""
