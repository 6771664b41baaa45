"""Motion: learning actions, and naming camera moves."""
