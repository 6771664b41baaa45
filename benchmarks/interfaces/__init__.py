"""Every feature, timed through every interface, on inputs of several shapes."""
