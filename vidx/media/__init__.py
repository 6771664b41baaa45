"""Files in, shots and keyframes out. Callers import the submodules, so that start-up stays quick."""
