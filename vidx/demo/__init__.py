"""A small rendered collection to try vidx on."""
