"""How much support code a project's port gets, and what brings each definition in.

python benchmarks/support_size.py examples/digits [--why]
"""

import argparse
from pathlib import Path

import ms_port
from ms_port.transpiler.bundle.definitions import Symbol


def chains(selection):
    """Each definition, with a shortest chain of names that leads to it from the port."""
    sources = selection.sources
    targets = (target for members in selection.namespaces.values() for target in members.values())
    pending, seen = [(target, []) for target in targets], set()
    for target, chain in pending:
        if isinstance(target, Symbol) and target not in seen:
            seen.add(target)
            for definition in sources.definitions(target):
                yield definition, [*chain, target.name]
                pending += [(use.target, [*chain, target.name]) for use in sources.uses(definition)]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("project", type=Path)
    parser.add_argument("--why", action="store_true", help="list every definition")
    options = parser.parse_args()
    conversion = ms_port.convert(options.project)
    if options.why:
        found = chains(conversion.select_support(conversion.support_names))
        for definition, chain in sorted(found, key=lambda pair: pair[1]):
            lines = definition.module.code.data.count(b"\n", definition.start, definition.end)
            print(f"{lines:6,}  {' > '.join(chain)}")
    sizes = {name: content.count(b"\n") for name, content in conversion.support.items()}
    for name, lines in sizes.items():
        print(f"{lines:6,}  {name}")
    print(f"{sum(sizes.values()):6,}  lines in {len(sizes)} files")


if __name__ == "__main__":
    main()
