"""One package for each kind of process. None imports another's; `common` holds what they share."""
