"""The local web page and its JSON API. It reaches the index only through the Python API."""
