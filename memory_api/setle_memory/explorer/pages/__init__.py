"""What each page shows: its template, and the values for it."""
