"""What a rule can say of its name, beyond the spelling. docs/rules.md explains each."""

from __future__ import annotations

from enum import Enum


class Trait(str, Enum):
    # Memory
    RESHAPES = "reshapes"
    MAY_COPY = "may copy"
    SWAPS_AXES = "swaps axes"
    UNTRACKED = "untracked"
    ONE_WAY_VIEW = "one-way view"
    CAST = "cast"
    CHANGES_OBJECT = "changes the object"
    FILLS = "fills"
    COPIES = "copies"
    GRADIENT_NEEDS_NO_INPUT = "gradient needs no input"
    REGISTERS = "registers"
    # Values
    READS_NO_VALUES = "reads no values"
    GIVES_SIZES = "gives sizes"
    RANDOM = "random"
    SEEDS = "seeds"
    DRAWS_WEIGHTS = "draws weights"
    FETCHES_DATA = "fetches data"
    CREATES = "creates"
    DTYPE_OF_NUMBERS = "dtype of its numbers"
    DTYPE_OF_ARGUMENT = "dtype of its argument"
    SELECTS = "selects"
    MAY_BE_MADE_EMPTY = "may be made empty"
    EXPORTS = "exports"
    READS_A_NUMBER = "reads a number"
    # Receivers
    TESTS_FOR_TENSOR = "tests for a tensor"
    MARKS_A_TENSOR = "marks a tensor"
    SELDOM_ANYONE_ELSES = "seldom anyone else's"
    MOVES = "moves"
    SAME_FOR_ARRAYS = "same for arrays"
    TAKES_TEXT = "takes text"
    # Training
    DIFFERENTIATES = "differentiates"
    WATCHES_GRADIENTS = "watches gradients"
    ASKS_FOR_GRADIENTS = "asks for gradients"
    STORED_GRADIENT = "stored gradient"
    CLIPS_GRADIENTS = "clips gradients"
    DECAYS_WEIGHTS = "decays weights"
    JOINS_PROCESSES = "joins processes"
    NO_GRADIENT = "no gradient"
    GRADIENT_OF_RECEIVER_ONLY = "gradient of receiver only"
    # Modules
    LISTS_PARAMETERS = "lists parameters"
    SETS_MODE = "sets the mode"
    FINDS_A_CHILD = "finds a child"
    HOLDS_LAYERS = "holds layers"
    CHAINS_LAYERS = "chains layers"
    TUPLE_IN_GRAPHS = "tuple in graphs"
    KEYED = "keyed"
    HOLDS_PARAMETERS = "holds parameters"
    MAY_RETURN_ITS_INPUT = "may return its input"
    HAS_WEIGHTS = "has weights"
    PLAIN_DECORATOR = "plain decorator"
