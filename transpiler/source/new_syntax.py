"""The way in for syntax newer than the running Python.

libcst parses any version. What `ast` would reject is masked with older syntax of the same length,
so every node keeps the position that it has in the real text. The tree is then mended.
"""

from __future__ import annotations

import ast
from typing import TypeVar

import libcst as cst
from libcst.metadata import PositionProvider

from ms_port.transpiler.errors import SourceError
from ms_port.transpiler.source.lines import split_lines

_Position = tuple[int, int]
_Node = TypeVar("_Node", bound=ast.AST)


def parse_newer_syntax(text: str) -> ast.Module:
    """Raises `SourceError`, with a line that may be a little late."""
    try:
        module = cst.parse_module(text)
        masker = _Masker(text, module)
        cst.MetadataWrapper(module, unsafe_skip_copy=True).visit(masker)
        tree = ast.parse("".join(char for line in masker.lines for char in line))
        _Mender(masker).visit(tree)
        return tree
    except cst.ParserSyntaxError as error:
        raise SourceError("invalid syntax", min(error.raw_line, len(split_lines(text)))) from None
    except SyntaxError as error:
        raise SourceError(error.msg, error.lineno or 1) from None
    except (cst.CSTValidationError, cst.CSTLogicError, RecursionError, MemoryError):
        raise SourceError("invalid syntax") from None


class _Masker(cst.CSTVisitor):
    METADATA_DEPENDENCIES = (PositionProvider,)

    def __init__(self, text: str, module: cst.Module) -> None:
        super().__init__()
        self.module = module
        self.lines = [list(line) for line in split_lines(text)]
        # What the masks hide, by the position that `ast` gives to what is left
        self.strings: dict[_Position, list[cst.FormattedStringExpression]] = {}
        self.stars: dict[_Position, _Position] = {}  # by the starred value
        self.bounds: dict[int, list[ast.expr]] = {}  # by line

    def visit_TypeParameters(self, node: cst.TypeParameters) -> bool:
        start = self._start(node.lbracket)
        self.bounds[start[0] + 1] = [
            self._parsed_in_place(part)
            for each in node.params
            for part in (getattr(each.param, "bound", None), each.default)
            if part
        ]
        self._blank(start, self._end(node.rbracket), continued=True)
        return False

    def visit_TypeAlias(self, node: cst.TypeAlias) -> None:
        line, column = self._start(node)
        self._blank((line, column), self._end(node.name))
        self.lines[line][column] = "_"

    def visit_ExceptStarHandler(self, node: cst.ExceptStarHandler) -> None:
        line, column = self._start(node)
        self.lines[line][self.lines[line].index("*", column)] = " "

    def visit_Index(self, node: cst.Index) -> None:
        if node.star:
            self.stars[self._for_ast(self._start(node.value))] = self._for_ast(self._start(node))
            self._put(self._start(node), " ")

    def visit_Annotation(self, node: cst.Annotation) -> None:
        if isinstance(node.annotation, cst.StarredElement):
            self._put(self._start(node.annotation), " ")

    def visit_ConcatenatedString(self, node: cst.ConcatenatedString) -> bool:
        return self._mask_string(node)

    def visit_FormattedString(self, node: cst.FormattedString) -> bool:
        return self._mask_string(node)

    def _mask_string(self, node: cst.BaseExpression) -> bool:
        """`f"a {b} c"` becomes the set `{   b,  }`, so that the fields are still converted."""
        fields = _fields(node)
        if not fields or self._is_old_syntax(node):
            return False
        start, end = self._start(node), self._end(node)
        cursor = start
        for field in (each.expression for each in fields):
            first = field.lpar[0] if field.lpar else field
            last = field.rpar[-1] if field.rpar else field
            self._blank(cursor, self._start(first))
            field.visit(self)
            line, column = self._end(last)
            self._put((line, column), ",")
            cursor = (line, column + 1)
        self._blank(cursor, end)
        self._put(start, "{")
        self._put((end[0], end[1] - 1), "}")
        self.strings[self._for_ast(start)] = fields
        return False

    def _is_old_syntax(self, node: cst.BaseExpression) -> bool:
        try:
            ast.parse(f"({self.module.code_for_node(node)})")
        except SyntaxError:
            return False
        return True

    def _parsed_in_place(self, node: cst.BaseExpression) -> ast.expr:
        line, column = self._for_ast(self._start(node.lpar[0] if node.lpar else node))
        padded = "(" + "\n" * line + " " * column + self.module.code_for_node(node) + ")"
        return ast.increment_lineno(ast.parse(padded, mode="eval").body, -1)

    def _for_ast(self, at: _Position) -> _Position:
        return at[0] + 1, len("".join(self.lines[at[0]][: at[1]]).encode())

    def _start(self, node: cst.CSTNode) -> _Position:
        position = self.get_metadata(PositionProvider, node).start
        return position.line - 1, position.column

    def _end(self, node: cst.CSTNode) -> _Position:
        position = self.get_metadata(PositionProvider, node).end
        return position.line - 1, position.column

    def _put(self, at: _Position, char: str) -> None:
        line = self.lines[at[0]]
        line[at[1]] = char + line[at[1]] if line[at[1]] in "\r\n" else char

    def _blank(self, start: _Position, end: _Position, continued: bool = False) -> None:
        for number in range(start[0], end[0] + 1):
            line = self.lines[number]
            stop = end[1] if number == end[0] else len(line)
            for column in range(start[1] if number == start[0] else 0, stop):
                if line[column] not in "\r\n":
                    line[column] = " " * len(line[column].encode())  # `ast` counts bytes
                elif continued:
                    line[column] = "\\" + line[column]
                    break


class _Mender(ast.NodeTransformer):
    """Puts back what the masks hid, as far as this Python has nodes for it."""

    def __init__(self, masker: _Masker) -> None:
        self.masker = masker

    def visit_Set(self, node: ast.Set) -> ast.expr:
        self.generic_visit(node)
        fields = self.masker.strings.get((node.lineno, node.col_offset))
        if fields is None:
            return node
        values: list[ast.expr] = []
        for value, field in zip(node.elts, fields):
            texts = [getattr(part, "value", "{}") for part in field.format_spec or ()]
            parts: list[ast.expr] = [_at(value, ast.Constant("".join(texts)))]
            specification = _at(value, ast.JoinedStr(parts)) if texts else None
            conversion = ord(field.conversion) if field.conversion else -1
            values.append(
                ast.copy_location(ast.FormattedValue(value, conversion, specification), value)
            )
        return ast.copy_location(ast.JoinedStr(values), node)

    def visit_Subscript(self, node: ast.Subscript) -> ast.expr:
        self.generic_visit(node)
        items = node.slice.elts if isinstance(node.slice, ast.Tuple) else [node.slice]
        starred = [*map(self._starred, items)]
        if starred != items:
            whole = ast.copy_location(ast.Tuple(starred, ast.Load()), node.slice)
            whole.lineno, whole.col_offset = starred[0].lineno, starred[0].col_offset
            node.slice = whole
        return node

    def _starred(self, item: ast.expr) -> ast.expr:
        star = self.masker.stars.get((item.lineno, item.col_offset))
        if star is None:
            return item
        starred = ast.copy_location(ast.Starred(item, ast.Load()), item)
        starred.lineno, starred.col_offset = star
        return starred

    def _with_bounds(self, node: ast.stmt) -> list[ast.AST]:
        """The bounds of type parameters follow as statements, so that they are converted."""
        bounds = self.masker.bounds.pop(node.lineno, [])
        return [self.generic_visit(node), *(ast.copy_location(ast.Expr(b), b) for b in bounds)]

    visit_FunctionDef = visit_AsyncFunctionDef = visit_ClassDef = visit_Assign = _with_bounds


def _at(value: ast.expr, node: _Node) -> _Node:
    """Without width, at the end of `value`."""
    ends = {"lineno": value.end_lineno, "col_offset": value.end_col_offset}
    for name, number in ends.items():
        setattr(node, name, number)
        setattr(node, f"end_{name}", number)
    return node


def _fields(node: cst.CSTNode) -> list[cst.FormattedStringExpression]:
    if isinstance(node, cst.ConcatenatedString):
        return _fields(node.left) + _fields(node.right)
    if isinstance(node, cst.FormattedString):
        return [field for part in node.parts for field in _fields(part)]
    if isinstance(node, cst.FormattedStringExpression):
        return [node, *(field for part in node.format_spec or () for field in _fields(part))]
    return []
