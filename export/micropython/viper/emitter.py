"""A viper function as it is being written: its variables, its statements, and the pointers that it holds."""

import ast
from collections.abc import Iterator
from contextlib import contextmanager

from export.micropython.viper.names import Layout, class_of

SMALL = 1 << 30  # from here a literal is an object on a 32-bit port
REGISTERS = 3  # that hold a function's first variables
# Up to 1.25 a branch on Xtensa reaches 2 KiB. A block of this many nodes may be longer, so a jump passes it.
LONG_BLOCK = 500


def call(name: str, *arguments: ast.expr) -> ast.Call:
    return ast.Call(ast.Name(name), list(arguments), [])


def negated(condition: ast.expr) -> ast.expr:
    match condition:
        case ast.UnaryOp(ast.Not(), operand):
            return operand
    return ast.UnaryOp(ast.Not(), condition)


class _Literals(ast.NodeTransformer):
    """Builds a large integer from two halves, except where it is an argument."""

    def visit_Call(self, node: ast.Call) -> ast.AST:
        arguments = [part if isinstance(part, ast.Constant) else self.visit(part) for part in node.args]
        return ast.Call(self.visit(node.func), arguments, [])

    def visit_Constant(self, node: ast.Constant) -> ast.AST:
        if not isinstance(node.value, int) or -SMALL < node.value < SMALL:
            return node
        high, low = divmod(node.value, 1 << 16)
        return ast.parse(f"int({high}) << 16" + (f" | {low}" if low else ""), mode="eval").body


def _spare_results(node: ast.AST, waiting: bool = False) -> None:
    """In 1.19, a load at a constant index overwrites a result that is `waiting`. A sum makes it variable."""
    operands = list(ast.iter_child_nodes(node))
    match node:
        case ast.Subscript(_, ast.Constant() as index) if waiting:
            node.slice = ast.BinOp(call("int", index), ast.Add(), ast.Constant(0))
        case ast.Assign([ast.Subscript(_, index)], value):
            operands = [value, index]
    in_sequence = isinstance(node, ast.Assign | ast.BinOp | ast.Compare | ast.Call)
    for operand in operands:
        _spare_results(operand, waiting)
        waiting |= in_sequence and isinstance(operand, ast.BinOp | ast.Call)


def _size(block: list[ast.stmt]) -> int:
    return sum(1 for statement in block for _ in ast.walk(statement))


class Emitter:
    """Its arguments are expressions of the emitted function. A path is one such as `self.channels[c]`."""

    def __init__(self, layout: Layout, owner: str | None, bits: int) -> None:
        self.block: list[ast.stmt] = []
        self.objects: set[str] = set()  # the variables that are no machine integers
        self._layout, self._owner, self._bits = layout, owner, bits
        self._variables: list[str] = []
        self._pointers: dict[str, tuple[ast.Name, set[str]]] = {}  # by path, with the variables in the path

    def variable(self, name: str | None = None, is_object: bool = False) -> ast.Name:
        """A new one. MicroPython keeps every name that it has compiled, so few are made."""
        if name is None or name in self._variables:
            name = f"v{len(self._variables)}"
        self._variables.append(name)
        if is_object:
            self.objects.add(name)
        return ast.Name(name)

    def assign(self, variable: ast.Name, value: ast.expr) -> ast.Name:
        self.block.append(ast.Assign([variable], value))
        self.forget({variable.id})
        return variable

    def forget(self, changed: set[str]) -> None:
        """The pointers that depend on these variables."""
        self._pointers = {path: entry for path, entry in self._pointers.items() if not entry[1] & changed}

    @contextmanager
    def branch(self) -> Iterator[list[ast.stmt]]:
        """Collects statements that may not run."""
        outer, before = self.block, dict(self._pointers)
        self.block = []
        yield self.block
        self.block = outer
        self._pointers = {path: entry for path, entry in before.items() if self._pointers.get(path) == entry}

    def choose(self, condition: ast.expr, then: list[ast.stmt], otherwise: list[ast.stmt]) -> None:
        if _size(then) > max(LONG_BLOCK, _size(otherwise)):
            condition, then, otherwise = negated(condition), otherwise, then
        self.block.append(ast.If(condition, then or [ast.Pass()], otherwise))

    def body(self) -> list[ast.stmt]:
        statements = list(map(_Literals().visit, self.block))
        for statement in statements:
            _spare_results(statement)
        return statements

    def class_of(self, path: ast.expr) -> str | None:
        return class_of(path, self._owner)

    def is_linked(self, path: ast.expr) -> bool:
        """Whether it never changes, so that a record's array can hold its value or lead to it."""
        match path:
            case ast.Attribute(holder, name):
                return self._layout.is_constant(self.class_of(holder), name)
            case ast.Subscript(holder):
                return self.is_linked(holder)
        return False

    def linked_word(self, path: ast.expr) -> ast.expr:
        """An integer's value, or how far an array lies from its holder's. It is 0 for None."""
        if isinstance(path, ast.Subscript):
            return self.load(path.value, path.slice)
        assert isinstance(path, ast.Attribute)
        return self.load(path.value, ast.Constant(self._layout.place(self.class_of(path.value), path.attr)))

    def pointer(self, path: ast.expr) -> ast.Name:
        """To an array's items, to a record's fields, or to the links of a list."""
        if isinstance(path, ast.Attribute) and path.attr == "fields":
            path = path.value
        key = ast.unparse(path)
        if key not in self._pointers:
            if self.is_linked(path):
                holder = call("int", self.pointer(path.value))  # type: ignore[attr-defined]
                address: ast.expr = ast.BinOp(holder, ast.Add(), self.linked_word(path))
            else:
                address = ast.Attribute(path, "fields") if self.class_of(path) else path
            variables = {part.id for part in ast.walk(path) if isinstance(part, ast.Name)}
            variable = self.assign(self.variable(), call("ptr32", address))
            self._pointers[key] = variable, variables
        return self._pointers[key][0]

    def item(self, path: ast.expr, index: ast.expr) -> ast.Subscript:
        if isinstance(index, ast.Name) and index.id in self._variables[:REGISTERS]:
            index = ast.BinOp(index, ast.Add(), ast.Constant(0))  # 1.26 and 1.27 on RV32 would overwrite it
        return ast.Subscript(self.pointer(path), index)

    def load(self, path: ast.expr, index: ast.expr) -> ast.expr:
        item, spare = self.item(path, index), ast.Constant(self._bits - 32)
        if not spare.value:
            return item
        return ast.BinOp(ast.BinOp(item, ast.LShift(), spare), ast.RShift(), spare)  # a load is unsigned
