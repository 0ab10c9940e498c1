"""Training, running and scoring the instrument detector."""
