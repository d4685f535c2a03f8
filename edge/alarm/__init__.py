"""Evidence gathered across windows into a verdict. Pure: no clock, no files."""
