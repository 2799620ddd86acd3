"""What holds for every ported file, checked with the standard library and not the converter."""

import ast
import builtins
import io
import symtable
import tokenize
import warnings
from collections import Counter

TORCH = ("torch", "torchvision")


def faults(original, ported, package=None):
    """Yields a kind of fault, and where it is. `package` is the name of the port's own."""
    if original == ported and b"torch" not in original:
        return
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            compile(original, "original", "exec", dont_inherit=True)
        except SyntaxError:
            return
        try:
            compile(ported, "port", "exec", dont_inherit=True)
        except SyntaxError as error:
            yield "does not compile", f"{error.lineno}: {error.msg}"
            return
        tree, unbound = ast.parse(ported), _unbound_names(ported) - _unbound_names(original)
    kept = _comments(ported)
    for comment in _lost(Counter(_comments(original).values()), kept.values()):
        yield "comment lost", comment
    for node, statement in _nodes_in_statements(tree):
        imports_torch = any(name in TORCH and name != package for name in _imported(node))
        is_left = imports_torch or (isinstance(node, ast.Name) and node.id in unbound)
        if is_left and not _is_warned(statement, node, kept):
            yield "left with no warning", f"{node.lineno}: {ast.unparse(node)}"


def _comments(data):
    tokens = tokenize.tokenize(io.BytesIO(b"\n".join(data.splitlines())).readline)
    return {t.start[0]: t.string.rstrip() for t in tokens if t.type == tokenize.COMMENT}


def _lost(wanted, found):
    """A warning may share a line with the user's comment."""
    spare = "\n".join((Counter(found) - wanted).elements())
    return [text for text, count in (wanted - Counter(found)).items() if spare.count(text) < count]


def _unbound_names(data):
    """Global names that are read and never bound, as when an import was removed."""
    top = symtable.symtable(data, "file", "exec")
    read, bound, pending = set(), set(), [top]
    while pending:
        table = pending.pop()
        pending += table.get_children()
        for symbol in table.get_symbols():
            if table is top or symbol.is_global():
                is_bound = symbol.is_assigned() or symbol.is_imported()
                (bound if is_bound else read).add(symbol.get_name())
    return read - bound - {*dir(builtins), "__file__", "__package__"}


def _nodes_in_statements(tree):
    pending = [(node, node) for node in tree.body]
    while pending:
        node, statement = pending.pop()
        yield node, statement
        for child in ast.iter_child_nodes(node):
            pending.append((child, child if isinstance(child, ast.stmt) else statement))


def _imported(node):
    if isinstance(node, ast.ImportFrom) and not node.level:
        return [node.module.partition(".")[0]]
    return [a.name.partition(".")[0] for a in node.names] if isinstance(node, ast.Import) else []


def _is_warned(statement, node, comments):
    first = min(part.lineno for part in [statement, *getattr(statement, "decorator_list", ())])
    while first - 1 in comments:
        first -= 1
    return any("ms-port:" in comments.get(line, "") for line in range(first, node.end_lineno + 1))
