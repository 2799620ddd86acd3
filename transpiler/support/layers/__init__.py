"""Cells that MindSpore lacks, or has with other behaviour."""
