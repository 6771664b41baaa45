"""Labels: reading people's files, finding the shots that they mean, and storing them."""

import logging

log = logging.getLogger(__name__)
