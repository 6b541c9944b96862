"""The rooms and castles of Liu and Frank (2022)."""
