"""Running jobs on workers and keeping their results, for any kind of experiment."""
