"""Channels: ways to describe a keyframe as a vector, and kernels that compare two descriptions."""
