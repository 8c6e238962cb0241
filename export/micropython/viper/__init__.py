"""The forecaster's modules, translated so that their marked functions run as viper.

docs/design/micropython.md has the rules that the source keeps for this.
"""

import ast
import inspect
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from export.compilers.cache import cached
from export.micropython.viper import names, primitives
from export.micropython.viper.function import Source, translate

FOLDERS = {"viper32": 32, "viper64": 64}  # for ports whose integers have so many bits
_HEAD = "# Translated by Foretick from ../{}.py, for the viper engine. Read that file instead.\n"


@cache
def modules(bits: int) -> dict[str, str]:
    """The sources by file name, for a port whose integers have so many `bits`."""

    def write(folder: Path) -> None:
        for name, tree in _translated(bits).items():
            (folder / f"{name}.py").write_text(_text(name, tree), "utf-8")

    own = sorted(Path(__file__).parent.glob("*.py"))
    recipe = [
        bits,
        *map(inspect.getsource, names.LOADED.values()),
        *(path.read_text("utf-8") for path in own),
    ]
    return {path.name: path.read_text("utf-8") for path in sorted(cached(recipe, write).glob("*.py"))}


def _translated(bits: int) -> dict[str, ast.Module]:
    trees = {name: names.resolve(module) for name, module in names.LOADED.items()}
    replacements = names.resolve(primitives)
    (record,) = (node for node in replacements.body if isinstance(node, ast.ClassDef))
    trees["fixed"].body = [record if isinstance(node, ast.ClassDef) else node for node in trees["fixed"].body]
    layout = names.Layout(trees.values())
    inlined = {
        f"{source.owner or home}.{source.tree.name}": source
        for home, tree in [*trees.items(), ("fixed", replacements)]
        for source in _marked(tree, "inlined")
    }
    for tree in trees.values():
        for source in _marked(tree, "compiled"):
            vars(source.tree).update(vars(translate(source, inlined, layout, bits)))
    for node in (node for tree in trees.values() for node in tree.body):
        if isinstance(node, ast.ClassDef) and layout.links[node.name]:
            node.body[:0] = ast.parse(f"LINKS = {tuple(layout.links[node.name])}").body
    _drop_unused(list(trees.values()))
    return trees


def _marked(tree: ast.Module, mark: str) -> Iterator[Source]:
    for node in tree.body:
        owner, members = (node.name, node.body) if isinstance(node, ast.ClassDef) else (None, [node])
        for member in members:
            if isinstance(member, ast.FunctionDef) and f"fixed.{mark}" in map(
                ast.unparse, member.decorator_list
            ):
                yield Source(member, owner)


def _drop_unused(trees: list[ast.Module]) -> None:
    """Those inlined functions that no bytecode calls."""
    while True:
        parts = [part for tree in trees for part in ast.walk(tree)]
        used = {part.id.rpartition(".")[2] for part in parts if isinstance(part, ast.Name)}
        used |= {part.attr for part in parts if isinstance(part, ast.Attribute)}
        unused = [
            source.tree
            for tree in trees
            for source in _marked(tree, "inlined")
            if source.tree.name not in used
        ]
        if not unused:
            return
        for part in parts:
            if isinstance(part, ast.Module | ast.ClassDef):
                part.body = [member for member in part.body if member not in unused]


class _Finisher(ast.NodeTransformer):
    """Imports what other modules hold, and drops the marks and the annotations that viper does not read."""

    def __init__(self, home: str) -> None:
        self.home, self.imports = home, set[str]()

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.AST:
        decorators = list(map(ast.unparse, node.decorator_list))
        if "fixed.inlined" in decorators:
            node.decorator_list = []
        if "micropython.viper" not in decorators:
            node.returns = None
            for parameter in node.args.args:
                parameter.annotation = None
        return self.generic_visit(node)

    def visit_AnnAssign(self, node: ast.AnnAssign) -> ast.AST:
        assert node.value
        return self.visit(ast.Assign([node.target], node.value))

    def visit_Name(self, node: ast.Name) -> ast.AST:
        home, _, name = node.id.rpartition(".")
        if node.id == "box":
            self.imports.add("box = int")
        if home not in names.MODULES:
            return node
        if home == self.home:
            return ast.Name(name)
        self.imports.add(f"from .{home} import {name} as {home}_{name}")
        return ast.Name(f"{home}_{name}")


def _text(name: str, tree: ast.Module) -> str:
    finisher = _Finisher(name)
    body = ast.unparse(ast.fix_missing_locations(finisher.visit(tree)))
    return _HEAD.format(name) + "".join(f"{line}\n" for line in sorted(finisher.imports)) + body + "\n"
