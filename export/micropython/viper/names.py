"""The first step: give every global name its value or its home, and every record's field its place."""

import ast
import importlib
import inspect
from collections import defaultdict
from collections.abc import Iterable
from types import ModuleType

from device import foretick
from device.foretick.fixed import Record
from export.micropython.viper import primitives

# Those that make a forecaster. A class of theirs is known by its name, so no two may share one.
MODULES = (
    *("forecaster", "fixed", "predictor", "detector", "novelty", "intervals", "fallback", "squares", "trial"),
    *("learner_state", "ranges", "outliers", "trust", "adaptive", "rls", "rlms", "centers"),
)

LOADED = {name: importlib.import_module(f"{foretick.__name__}.{name}") for name in MODULES}
CLASSES = {
    name: value
    for module in LOADED.values()
    for name, value in vars(module).items()
    if inspect.isclass(value) and issubclass(value, Record) and value is not Record
}


def class_of(receiver: ast.expr, own: str | None) -> str | None:
    """A record's variable is named for its class, or for that name's last word, and a list in the plural."""
    match receiver:
        case ast.Name("self"):
            return own
        case ast.Name(name) | ast.Attribute(attr=name):
            word = name.lstrip("_").title()
        case ast.Subscript(ast.Name(name) | ast.Attribute(attr=name)):
            word = name.lstrip("_").title().removesuffix("s")
        case _:
            return None
    return next((name for name in CLASSES if word and name.endswith(word)), None)


class Layout:
    """What follows the fields in a record's array: a word for each constant attribute that is asked for."""

    def __init__(self, trees: Iterable[ast.Module]) -> None:
        self.links: dict[str | None, list[str]] = defaultdict(list)
        self._constants: dict[str | None, set[str]] = defaultdict(set)
        for record in (node for tree in trees for node in tree.body if isinstance(node, ast.ClassDef)):
            methods = {
                node.name: _attributes_set(node) for node in record.body if isinstance(node, ast.FunctionDef)
            }
            self._constants[record.name] = methods.pop("__init__", set()).difference(*methods.values())

    def is_constant(self, record: str | None, attribute: str) -> bool:
        """Whether only `__init__` sets it."""
        return attribute in self._constants[record]

    def place(self, record: str | None, attribute: str) -> int:
        links = self.links[record]
        if attribute not in links:
            links.append(attribute)
        return len(CLASSES[str(record)].FIELDS) + links.index(attribute)


def _attributes_set(method: ast.FunctionDef) -> set[str]:
    return {
        part.attr
        for part in ast.walk(method)
        if isinstance(part, ast.Attribute) and isinstance(part.ctx, ast.Store)
    }


def resolve(module: ModuleType) -> ast.Module:
    """A module's tree, in which a global is `module.name`, and an integer constant is its value."""
    tree = ast.parse(inspect.getsource(module))
    return _Resolver(module, tree).visit(tree)


class _Resolver(ast.NodeTransformer):
    def __init__(self, module: ModuleType, tree: ast.Module) -> None:
        self._values = vars(module)
        self._home = "fixed" if module is primitives else module.__name__.rpartition(".")[2]
        self._homes = {
            alias.name: node.module.rpartition(".")[2]
            for node in tree.body
            if isinstance(node, ast.ImportFrom) and node.module
            for alias in node.names
        }
        self._class: str | None = None
        self._locals: set[str] = set()

    def visit_Module(self, node: ast.Module) -> ast.AST:
        node.body = [statement for statement in node.body if not self._is_needless(statement)]
        return self.generic_visit(node)

    def _is_needless(self, statement: ast.stmt) -> bool:
        match statement:
            case ast.ImportFrom(module=module, level=level):
                return level > 0 or str(module).startswith(foretick.__name__)
            case ast.Assign([ast.Name(name) | ast.Tuple([ast.Name(name), *_])]):
                return name == "__all__" or isinstance(self._values[name], int)
        return isinstance(statement, ast.If)  # what only a type checker reads

    def visit_Expr(self, node: ast.Expr) -> ast.AST | None:
        return None if isinstance(node.value, ast.Constant) else self.generic_visit(node)  # a docstring

    def visit_ClassDef(self, node: ast.ClassDef) -> ast.AST:
        self._class, self._locals = node.name, set(vars(self._values[node.name]))
        self.generic_visit(node)
        self._class, self._locals = None, set()
        return node

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.AST:
        outer, parts = self._locals, list(ast.walk(node))
        self._locals = {part.arg for part in parts if isinstance(part, ast.arg)}
        self._locals |= {
            part.id for part in parts if isinstance(part, ast.Name) and isinstance(part.ctx, ast.Store)
        }
        self.generic_visit(node)
        self._locals = outer
        return node

    def visit_Assign(self, node: ast.Assign) -> ast.AST | list[ast.Assign]:
        """One statement for each of a tuple's items, since a tuple would be allocated."""
        self.generic_visit(node)
        match node:
            case ast.Assign([ast.Tuple(targets)], ast.Tuple(values)):
                for index, value in enumerate(values):
                    read = {ast.unparse(part) for part in ast.walk(value) if isinstance(part, ast.expr)}
                    assert read.isdisjoint(map(ast.unparse, targets[:index])), "a swap needs a third variable"
                return [ast.Assign([target], value) for target, value in zip(targets, values, strict=True)]
        return node

    def visit_Name(self, node: ast.Name) -> ast.AST:
        if node.id in self._locals or node.id not in self._values or isinstance(node.ctx, ast.Store):
            return node
        home = self._homes.get(node.id, self._home)
        return _global(home, node.id, self._values[node.id]) if home in MODULES else node

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        match node.value:
            case ast.Name(name) if name in MODULES and name not in self._locals:
                return _global(name, node.attr, getattr(LOADED[name], node.attr))
        kind = CLASSES.get(class_of(node.value, self._class) or "", Record)
        self.generic_visit(node)
        if node.attr in kind.FIELDS:
            place = ast.Constant(kind.FIELDS.index(node.attr))
            return ast.Subscript(ast.Attribute(node.value, "fields", ast.Load()), place, node.ctx)
        return node

    def visit_UnaryOp(self, node: ast.UnaryOp) -> ast.AST:
        self.generic_visit(node)
        return folded(node)

    def visit_BinOp(self, node: ast.BinOp) -> ast.AST:
        self.generic_visit(node)
        return folded(node)


def _global(home: str, name: str, value: object) -> ast.expr:
    return ast.Constant(value) if isinstance(value, int) else ast.Name(f"{home}.{name}", ast.Load())


def folded(node: ast.expr) -> ast.expr:
    """The value of an operation on constants, or else the operation."""
    operands = [child for child in ast.iter_child_nodes(node) if isinstance(child, ast.expr)]
    if all(isinstance(operand, ast.Constant) for operand in operands):
        return ast.Constant(eval(compile(ast.fix_missing_locations(ast.Expression(node)), "", "eval")))
    return node
