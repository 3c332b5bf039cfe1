"""Detection: what a machine has, and which backend it should use."""
