"""Bytes and volts become samples: sources, the wire format, recordings and replay."""
