"""Builds: from plans to verified wheels in the output folder."""
