"""The stages of a conversion: project, analysis, rulebook, rewrite and support."""
