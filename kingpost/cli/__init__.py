"""The `kingpost` command. Handlers import what they need when called, so `--help` stays quick."""
