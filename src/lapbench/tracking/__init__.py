"""Linking detections into tracks, and scoring them."""
