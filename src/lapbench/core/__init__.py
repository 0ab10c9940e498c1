"""What everything stands on: errors, params, files, progress and workers."""
