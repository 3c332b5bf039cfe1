"""Releases: from one file to wheels, an index and images."""
