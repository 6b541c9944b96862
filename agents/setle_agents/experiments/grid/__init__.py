"""The experiment that crosses tasks, agents and seeds."""
