"""Looking after an index: its state, its soundness, and removing things from it."""
