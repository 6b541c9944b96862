"""What the API and the encoder worker share as HTTP servers."""
