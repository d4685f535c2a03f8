"""Telling a broken sensor from a changed structure."""
