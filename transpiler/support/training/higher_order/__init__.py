"""Derivatives of derivatives, which MindSpore's own backward passes often get wrong or refuse."""
