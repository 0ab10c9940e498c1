"""One module for each tracker. `lapbench.tracking.registry` lists them."""
