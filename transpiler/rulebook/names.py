"""What is known of names that have no rule of their own, from rules/names/, which explains each."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any

Words = frozenset[str]
Pattern = re.Pattern[str]


@dataclass(frozen=True, eq=False, repr=False)
class Names:
    # roots.toml
    roots: Words
    never_the_projects: Words
    own_if_it_has: dict[str, str]
    ported_roots: Words
    assumed_imports: Words
    replaced_by: dict[str, str]
    tensor_class: str
    parameter_class: str
    # paths.toml
    paths: dict[str, str]
    always_prefixed: list[str]
    adapter_prefixes: dict[str, str]
    namespace_prefixes: dict[str, str]
    # tensor.toml
    tensor_members: Words
    data_member: str
    dtype_parameters: list[str]
    operand_parameters: Words
    index_parameters: Words
    axis_parameters: Words
    pair_fields: list[str]
    reordering_members: Words
    # hazards.toml
    selecting_calls: Words
    selecting_if_alone: Words
    shape_like: Pattern
    mask_like: Pattern
    factors_of_sizes: Words
    count_like: Pattern
    complex_members: Words
    describe_a_dtype: Words
    widening_casts: Words
    weighted_layers: Pattern
    counting_calls: Words
    sized_calls: Words
    size_comes_last: Words
    size_comes_second: Words
    converting_calls: Words
    reshaping_calls: Words
    size_members: Words
    reducing_calls: Words
    huge_members: Words
    array_takers: Words
    index_makers: Words
    non_finite: dict[str, list[str]]
    unusual_dtypes: dict[str, list[str]]
    unusual_features: dict[str, list[str]]
    empty_sums_unwritten_on: Words
    weight_members: Words
    # shared.toml
    container_members: Words
    foreign_members: Words
    layer_members: Words
    torch_keywords: Words
    module_like: Pattern
    device_like: Pattern
    dtype_like: Pattern
    # cell.toml
    reserved: Words
    # modules.toml
    module_class: str
    layer_packages: list[str]
    functional_package: str
    other_layers: Words
    not_layers: Words
    seldom_instances: Words
    forward: str
    common_methods: Words
    mode_setter: str
    mode_clearer: str
    mode_parameter: str
    cell_names: dict[str, str]
    layer_attributes: dict[str, str]
    often_none: Words
    fixed_when_built: Words
    layer_input: str
    adding_methods: Words
    storing_methods: Words
    # training.toml
    optimizer_package: str
    step_method: str
    clearing_method: str
    scaling_method: str
    switch_argument: str
    copy_argument: str
    recording_argument: str
    optimizer_like: Pattern
    scaler_like: Pattern
    no_optimizer_like: Pattern
    written_in_place: Words
    adds_parameters: Words
    read_by_layers: Words
    replaces_members: Words
    bookkeeping: Words
    # sparse.toml
    sparse_like: Pattern
    keeps_sparse: Words
    sparse_readers: Words
    # placement.toml
    placing_variant: str
    meta_device: str
    device_words: Pattern
    placing_calls: Words
    usual_default: Pattern
    replaceable_methods: dict[str, str]
    # unported.toml
    unported: list[dict[str, Any]]
    # libraries.toml
    packages_needed: dict[str, str]
    torch_libraries: Words
    plain_libraries: Words
    plain_functions: Words
    table_libraries: Words
    array_libraries: Words
    array_methods: Words
    array_exports: Words
    new_arrays: Words
    array_attributes: dict[str, str]
    float_constants: Words
    passing_iterators: Words
    random_libraries: list[str]
    locators: Words
    picklers: Words
    forkers: Words
    clocks: list[str]
    numpy_twins: dict[str, str]
    float64_arrays: Pattern
    float64_unless_told: Words

    @classmethod
    def of(cls, tables: Mapping[str, Any]) -> Names:
        convert = {"Words": frozenset, "Pattern": re.compile}
        return cls(
            **{f.name: convert.get(str(f.type), _same)(tables[f.name]) for f in fields(cls)}  # type: ignore[operator]
        )


def _same(value: Any) -> Any:
    return value
