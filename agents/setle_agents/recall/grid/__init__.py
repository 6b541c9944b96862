"""Planning with remembered affordances, where objects are perceived on a grid around the agent."""
