"""The bundle, and how it turns one window into a score and evidence."""
