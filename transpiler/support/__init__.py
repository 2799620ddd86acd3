"""MindSpore code that is copied into ports as `ms_support`."""
