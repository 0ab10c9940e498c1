"""Making, checking and using a study."""
