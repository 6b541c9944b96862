"""SAM and image models on the worker, so that many agents share one copy and one accelerator."""
