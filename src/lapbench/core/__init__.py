"""What every stage stands on: errors, params, files, progress and the stage runner."""
