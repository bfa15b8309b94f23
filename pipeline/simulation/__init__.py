"""The demo's simulated recordings."""
