"""`ms-port check` and the hooks: which files to look at, and which findings count."""
