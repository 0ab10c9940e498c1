"""Simulated operations and their exact ground truth."""
