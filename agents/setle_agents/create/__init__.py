"""CREATE (Jain, Szot and Lim, ICML 2020): place tools so that a ball reaches its goal."""
