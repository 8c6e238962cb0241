"""The package for a micro:bit, which has no folders and must compile each module in a few KB of heap."""

import ast
from collections.abc import Mapping
from functools import cache

import python_minifier

PREFIX = "ftk_"


def flatten(modules: Mapping[str, str]) -> dict[str, str]:
    """From the package's sources by file name, to small top-level modules.

    A function that imports a module which is not given, other than `settings`, is left out.
    """
    present = frozenset({"settings", *(name.removesuffix(".py") for name in modules)})
    return {
        "foretick.py" if name == "__init__.py" else PREFIX + name: _shrink(source, present)
        for name, source in modules.items()
    }


@cache
def _shrink(source: str, present: frozenset[str]) -> str:
    """The same module in as few characters as may be, in the syntax of MicroPython 1.9."""
    module = ast.parse(source)
    module.body = [node for node in module.body if _imports(node) <= present]
    plain = ast.unparse(_Flattener().visit(module))
    return python_minifier.minify(
        plain, remove_literal_statements=True, hoist_literals=False, constant_folding=False
    )


def _imports(node: ast.stmt) -> set[str]:
    """The package's modules that a function imports whenever it runs."""
    body = node.body if isinstance(node, ast.FunctionDef) else []
    return {line.module for line in body if isinstance(line, ast.ImportFrom) and line.level and line.module}


class _Flattener(ast.NodeTransformer):
    """Makes imports absolute, and drops what only a type checker reads."""

    def visit_ImportFrom(self, node: ast.ImportFrom) -> ast.AST:
        if not node.level:
            return node
        if node.module:
            return ast.ImportFrom(PREFIX + node.module, node.names, 0)
        return ast.Import([ast.alias(PREFIX + name.name, name.asname or name.name) for name in node.names])

    def visit_If(self, node: ast.If) -> ast.AST | None:
        return None if ast.unparse(node.test) == "TYPE_CHECKING" else self.generic_visit(node)

    def visit_Assign(self, node: ast.Assign) -> ast.AST | None:
        return None if ast.unparse(node.targets[0]) == "TYPE_CHECKING" else self.generic_visit(node)

    def visit_AnnAssign(self, node: ast.AnnAssign) -> ast.AST | None:
        return node.value and ast.copy_location(ast.Assign([node.target], node.value), node)
