"""What a rule can say of its name, beyond the spelling. The passes ask for these, not for names."""

from __future__ import annotations

from enum import Enum


class Trait(str, Enum):
    # Memory
    RESHAPES = "reshapes"  # the result has the same elements in the same order
    MAY_COPY = "may copy"  # a view only if its argument is contiguous
    SWAPS_AXES = "swaps axes"  # a view that the same call undoes
    UNTRACKED = "untracked"  # the same memory, outside autograd
    ONE_WAY_VIEW = "one-way view"  # a view whose changes the port cannot write back
    CAST = "cast"  # the argument itself, if it needs no change
    CHANGES_OBJECT = "changes the object"  # its in-place twin changes the shape, not the memory
    FILLS = "fills"  # it writes without reading the old values
    COPIES = "copies"  # it writes its argument's values
    GRADIENT_NEEDS_NO_INPUT = "gradient needs no input"  # so overwriting the input needs no copy
    REGISTERS = "registers"  # it gives a module the member that it names
    # Values
    READS_NO_VALUES = "reads no values"  # it looks only at shape, dtype or device
    GIVES_SIZES = "gives sizes"
    RANDOM = "random"  # each call gives another result
    SEEDS = "seeds"
    DRAWS_WEIGHTS = "draws weights"  # its native form draws them from NumPy's generator
    FETCHES_DATA = "fetches data"  # a graph would run it only once
    CREATES = "creates"  # a new tensor with no history
    DTYPE_OF_NUMBERS = "dtype of its numbers"  # as `torch.tensor(1.0)`
    DTYPE_OF_ARGUMENT = "dtype of its argument"  # as `x.type_as(y)`
    SELECTS = "selects"  # by a mask, so the result may be empty
    MAY_BE_MADE_EMPTY = "may be made empty"  # as `torch.zeros(0)`
    SHARES_ARRAY = "shares an array"  # a kernel that runs later may read it after a change
    CONVOLVES = "convolves"
    SPARSE = "sparse"  # its use shows that the project has sparse tensors
    MAKES_SPARSE = "makes a sparse tensor"
    EXPORTS = "exports"  # to NumPy or a list, which loses the gradient
    READS_A_NUMBER = "reads a number"  # as `item`
    # Receivers
    TESTS_FOR_TENSOR = "tests for a tensor"
    MARKS_A_TENSOR = "marks a tensor"  # `hasattr` with this name asks whether a value is a tensor
    SELDOM_ANYONE_ELSES = "seldom anyone else's"  # with an integer argument, it shows a tensor
    SUITS_ANY_RECEIVER = "suits any receiver"  # its port is right for other objects too
    MOVES = "moves"  # to a device, which a port leaves out
    SAME_FOR_ARRAYS = "same for arrays"  # its port means the same for a NumPy array
    TAKES_TEXT = "takes text"  # a string argument does not rule out a tensor
    # Training
    DIFFERENTIATES = "differentiates"
    DIFFERENTIATES_TWICE = "differentiates twice"
    TELLS_OF_THE_TAPE = "tells of the tape"  # whether and how a tensor is on it
    WATCHES_GRADIENTS = "watches gradients"  # it needs the tape
    ASKS_FOR_GRADIENTS = "asks for gradients"
    STORED_GRADIENT = "stored gradient"
    CLIPS_GRADIENTS = "clips gradients"
    OPTIMIZES = "optimizes"
    CHANGES_PRECISION = "changes precision"
    JOINS_PROCESSES = "joins processes"
    STARTS_PROCESSES = "starts processes"
    NO_GRADIENT = "no gradient"  # its result carries none
    GRADIENT_OF_RECEIVER_ONLY = "gradient of receiver only"  # its other arguments get none
    # Modules
    LISTS_PARAMETERS = "lists parameters"
    LISTS_STATE = "lists the state"  # outside autograd in PyTorch, but not in MindSpore
    SETS_MODE = "sets the mode"  # training or evaluation
    FINDS_A_CHILD = "finds a child"
    HOLDS_LAYERS = "holds layers"
    CHAINS_LAYERS = "chains layers"  # its first layer gets its own input
    TUPLE_IN_GRAPHS = "tuple in graphs"  # a graph sees a plain tuple in its place
    KEYED = "keyed"  # it is iterated by key
    HOLDS_PARAMETERS = "holds parameters"
    MAY_RETURN_ITS_INPUT = "may return its input"  # as `nn.Identity`
    PLAIN_DECORATOR = "plain decorator"  # as a decorator, it can be left out
