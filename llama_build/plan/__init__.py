"""Plans: frozen data that says everything about one wheel. Planning runs nothing."""
