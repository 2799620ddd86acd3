"""The parts of github_corpus.py."""
