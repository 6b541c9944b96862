"""Running one agent in one environment."""
