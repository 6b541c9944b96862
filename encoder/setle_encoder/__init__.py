"""The neural parts: perception, the SET encoder and the worker that hosts them."""
