"""SurgPrOD: grading an operation's difficulty from its first minutes."""
