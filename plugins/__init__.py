"""Your own graders and trackers. docs/other-methods.md says how to write them."""
