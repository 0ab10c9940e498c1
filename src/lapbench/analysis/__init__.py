"""One case from its video to its results, and many cases to their pages."""
