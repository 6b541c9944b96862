"""Where the truth is kept: the change log, episodes as sent, and encoder weights."""
