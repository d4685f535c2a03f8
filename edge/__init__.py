"""All that the gateway runs: windows, quality, features, model, alarm and status."""
