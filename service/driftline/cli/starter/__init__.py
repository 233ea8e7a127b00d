"""A starting config, fitted to the user's traces."""
