"""Loads rule files, binds calls to their signatures and fills their templates."""
