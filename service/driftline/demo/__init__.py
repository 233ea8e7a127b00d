"""The real service on a simulated shop assistant and simulated models, with a fast clock."""
