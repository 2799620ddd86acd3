"""Finds, reads and parses files and notebooks. It never imports or runs them."""
