"""Making, checking and upgrading a study; where its files lie; the fingerprints of its code."""
