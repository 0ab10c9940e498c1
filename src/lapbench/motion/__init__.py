"""Trajectories and the automated performance metrics (APMs)."""
