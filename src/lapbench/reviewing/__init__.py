"""`lapbench review`: a local page on which a person corrects tracks and marks new instruments."""
