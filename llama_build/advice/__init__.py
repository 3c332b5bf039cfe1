"""Advice: for pasted flags, for a failed log and for a whole machine."""
