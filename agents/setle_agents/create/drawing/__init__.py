"""Pictures of a scene, for agents and for people."""
