"""Grades, box tables, splits and public formats."""
