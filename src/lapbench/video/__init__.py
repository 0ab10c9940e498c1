"""Frames by time, and nothing about what they show."""
