"""Everything that training learns from a healthy baseline."""
