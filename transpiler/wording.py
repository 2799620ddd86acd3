"""Phrases that the messages of every command share."""

from __future__ import annotations


def count_of(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
