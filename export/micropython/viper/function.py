"""One marked function, as viper takes it.

A viper variable is a machine integer, a pointer or an object, and nothing converts by itself. Here one is
an object if it has an attribute or an item taken, or if it only passes on what an attribute or a call gave.

What is emitted keeps to what MicroPython 1.19 compiles: no unary operator, chained comparison, tuple or
augmented assignment, and no `and` or `or` outside a condition.
"""

import ast
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from export.micropython.viper.emitter import Emitter, call, negated
from export.micropython.viper.names import Layout, folded


class Source:
    """A function from `names.resolve`, and the name of its class."""

    def __init__(self, tree: ast.FunctionDef, owner: str | None) -> None:
        self.tree, self.owner, self.stores = tree, owner, Counter(_stored(tree))
        self.holders: set[str] = set()  # the variables that must be objects
        self.operands: set[str] = set()  # and those that must be integers
        for node in ast.walk(tree):
            match node:
                case ast.Attribute(ast.Name(name)) | ast.Subscript(ast.Name(name)):
                    self.holders.add(name)
                case ast.BinOp() | ast.Compare() | ast.AugAssign():
                    self.operands |= {
                        part.id for part in ast.iter_child_nodes(node) if isinstance(part, ast.Name)
                    }


@dataclass
class _Scope:
    """What a source's variables stand for in the emitted function."""

    source: Source
    names: dict[str, ast.expr] = field(default_factory=dict)
    result: ast.Name | None = None  # where an inlined function leaves it


def translate(source: Source, inlined: Mapping[str, Source], layout: Layout, bits: int) -> ast.FunctionDef:
    """For a port with integers of so many `bits`. `inlined` is by `module.function` or `Class.method`."""
    return _Translator(source, inlined, Emitter(layout, source.owner, bits)).function()


def _stored(node: ast.AST) -> Iterator[str]:
    return (
        part.id for part in ast.walk(node) if isinstance(part, ast.Name) and isinstance(part.ctx, ast.Store)
    )


def _is_integer(annotation: ast.expr | None) -> bool:
    return isinstance(annotation, ast.Name) and annotation.id in ("int", "bool")


def _returns(statement: ast.stmt) -> bool:
    return any(isinstance(part, ast.Return) for part in ast.walk(statement))


class _Translator:
    def __init__(self, source: Source, inlined: Mapping[str, Source], emitter: Emitter) -> None:
        self._inlined, self._out = inlined, emitter
        self._top = self._scope = _Scope(source)
        self._sequences: set[str] = set()  # parameters that need not be arrays

    def function(self) -> ast.FunctionDef:
        tree, parameters = self._top.source.tree, []
        assert not tree.args.defaults, "viper has no default arguments"
        for parameter in tree.args.args:
            integer = _is_integer(parameter.annotation)
            self._top.names[parameter.arg] = self._out.variable(parameter.arg, not integer)
            parameters.append(ast.arg(parameter.arg, ast.Name("int") if integer else None))
            if parameter.annotation and "Sequence" in ast.unparse(parameter.annotation):
                self._sequences.add(parameter.arg)
        if self._top.source.owner:
            self._out.pointer(ast.Name("self"))
        self._statements(tree.body)
        arguments = ast.arguments([], parameters, None, [], [], None, [])
        returns = ast.Name("int") if _is_integer(tree.returns) else None
        return ast.FunctionDef(
            tree.name, arguments, self._out.body(), [ast.Name("micropython.viper")], returns
        )

    def _statements(self, statements: list[ast.stmt]) -> None:
        for index, statement in enumerate(statements):
            if self._scope is not self._top and not isinstance(statement, ast.Return) and _returns(statement):
                assert isinstance(statement, ast.If), "an inlined function cannot return from a loop"
                assert isinstance(statement.body[-1], ast.Return), "nor from an inner `if`"
                self._if(statement.test, statement.body, statement.orelse + statements[index + 1 :])
                return
            self._statement(statement)

    def _statement(self, node: ast.stmt) -> None:
        match node:
            case ast.Assign([ast.Name() | ast.Attribute() | ast.Subscript() as first, *others], value):
                self._assign(first, value)
                for target in others:
                    self._assign(target, value if isinstance(value, ast.Constant) else first)
            case ast.AugAssign(target, operator, value):
                self._assign(target, ast.BinOp(target, operator, value))
            case ast.If(test, body, orelse):
                self._if(test, body, orelse)
            case ast.While(test, body, []):
                self._loop(node, test, body)
            case ast.For(ast.Name() as counter, ast.Call(ast.Name("range"), limits), body, []):
                self._count(node, counter, limits, body)
            case ast.Return(value) if self._scope is self._top:
                result = value and self._integer(value)
                self._out.block.append(ast.Return(result))
            case ast.Return(value):
                if value and self._scope.result:
                    self._out.assign(self._scope.result, self._integer(value))
            case ast.Expr(ast.Call() as invocation):
                result = self._invoke(invocation)
                if not self._source_of(invocation):
                    self._out.block.append(ast.Expr(result))
            case ast.Break():
                self._out.block.append(node)
            case _:
                raise NotImplementedError(ast.unparse(node))

    def _assign(self, target: ast.expr, value: ast.expr) -> None:
        stored: ast.expr
        match target:
            case ast.Name(name):
                self._bind(self._scope, name, value)
                return
            case ast.Attribute():
                # Up to 1.20, viper stores a machine integer as if it were an object.
                stored, place = call("box", self._argument(value)), self._object(target)
            case ast.Subscript(holder, index) if self._is_sequence(holder):
                stored, place = self._integer(value), self._object(target)
            case ast.Subscript(holder, index):
                stored, place = (
                    self._integer(value),
                    self._out.item(self._object(holder), self._integer(index)),
                )
        self._out.block.append(ast.Assign([place], stored))

    def _bind(self, scope: _Scope, name: str, value: ast.expr, is_parameter: bool = False) -> None:
        """Give a variable of `scope` a value from the current one."""
        source, known, out = scope.source, scope.names.get(name), self._out
        if isinstance(known, ast.Name):
            out.assign(known, self._object(value) if known.id in out.objects else self._integer(value))
            return
        is_object = name in source.holders or (self._is_object(value) and name not in source.operands)
        made = self._object(value) if is_object else self._integer(value)
        is_final = source.stores[name] == (0 if is_parameter else 1)
        is_steady = (is_object and out.is_linked(made)) or isinstance(made, ast.Constant)
        if is_final and (is_steady or (is_parameter and isinstance(made, ast.Name))):
            scope.names[name] = made
        else:
            scope.names[name] = out.assign(out.variable(None, is_object), made)

    def _if(self, test: ast.expr, body: list[ast.stmt], orelse: list[ast.stmt]) -> None:
        condition = self._condition(test)
        with self._out.branch() as then:
            self._statements(body)
        with self._out.branch() as otherwise:
            self._statements(orelse)
        self._out.choose(condition, then, otherwise)

    def _count(self, node: ast.For, counter: ast.Name, limits: list[ast.expr], body: list[ast.stmt]) -> None:
        start, stop = limits[:2] if limits[1:] else (ast.Constant(0), limits[0])
        step = limits[2] if limits[2:] else ast.Constant(1)
        assert isinstance(step, ast.Constant) and isinstance(step.value, int), "a step must be constant"
        out, names, end = self._out, self._scope.names, f"end of {counter.id}"
        names[end] = out.assign(out.variable(), self._integer(stop))
        names[counter.id] = out.assign(out.variable(), self._integer(start))
        test = ast.Compare(counter, [ast.Lt() if step.value > 0 else ast.Gt()], [ast.Name(end)])
        self._loop(node, test, [*body, ast.AugAssign(counter, ast.Add(), step)])

    def _loop(self, node: ast.stmt, test: ast.expr, body: list[ast.stmt]) -> None:
        """Its test comes first, so that only a jump has to pass its body."""
        out, names, changed = self._out, self._scope.names, set(_stored(node))
        out.forget({ast.unparse(names[name]) for name in changed if name in names})
        for part in ast.walk(node):
            match part:
                case ast.Subscript(ast.Name(name) as holder) if name in names.keys() - changed:
                    if not self._is_sequence(holder):
                        out.pointer(names[name])
        with out.branch() as block:
            if not isinstance(condition := self._condition(test), ast.Constant):
                out.choose(negated(condition), [ast.Break()], [])
            self._statements(body)
        out.block.append(ast.While(ast.Constant(True), block, []))

    def _is_sequence(self, holder: ast.expr) -> bool:
        return isinstance(holder, ast.Name) and ast.unparse(self._object(holder)) in self._sequences

    def _is_object(self, node: ast.expr) -> bool:
        match node:
            case ast.Name():
                made = self._object(node)
                if isinstance(made, ast.Name) and node.id in self._scope.names:
                    return made.id in self._out.objects
                return not isinstance(made, ast.Constant)
            case ast.IfExp(body=body, orelse=orelse):
                return self._is_object(body) and self._is_object(orelse)
            case ast.Call():
                return not self._source_of(node)
        return isinstance(node, ast.Attribute)

    def _object(self, node: ast.expr) -> ast.expr:
        match node:
            case ast.Name(name):
                return self._scope.names.get(name, node)
            case ast.Attribute(holder, name):
                return ast.Attribute(self._object(holder), name)
            case ast.Subscript(holder, index):
                return ast.Subscript(self._object(holder), self._integer(index))
            case ast.IfExp(test, body, orelse):
                return self._choice(test, body, orelse, True)
            case ast.Call():
                return self._invoke(node)
        return node

    def _source_of(self, invocation: ast.Call) -> Source | None:
        """That of a function which is to be inlined."""
        match invocation.func:
            case ast.Name(name):
                return self._inlined.get(name if "." in name else f"fixed.{name}")
            case ast.Attribute(ast.Name("self"), name):
                return self._inlined.get(f"{self._scope.source.owner}.{name}")
            case ast.Attribute(holder, name):
                return self._inlined.get(f"{self._out.class_of(holder)}.{name}")
        return None

    def _invoke(self, invocation: ast.Call) -> ast.expr:
        function, values, source = invocation.func, invocation.args, self._source_of(invocation)
        if not source:
            return ast.Call(self._object(function), list(map(self._argument, values)), [])
        if isinstance(function, ast.Attribute):
            values = [function.value, *values]
        caller, scope = self._scope, _Scope(source)
        for parameter, value in zip(source.tree.args.args, values, strict=True):
            self._bind(scope, parameter.arg, value, is_parameter=True)
        self._scope = scope
        match source.tree.body:
            case [ast.Return(ast.expr() as value)]:
                result = self._integer(value)
            case body:
                result = scope.result = self._out.variable()
                self._statements(body)
        self._scope = caller
        return result

    def _argument(self, node: ast.expr) -> ast.expr:
        """A constant goes as it is: a large machine integer would have to be allocated."""
        if isinstance(node, ast.Constant) or self._is_object(node):
            return self._object(node)
        return self._integer(node)

    def _integer(self, node: ast.expr) -> ast.expr:
        if self._is_object(node):
            made = self._object(node)
            return self._out.linked_word(made) if self._out.is_linked(made) else call("int", made)
        match node:
            case ast.Constant(int(value)):
                return ast.Constant(int(value))
            case ast.Name() | ast.Call():
                return self._object(node)
            case ast.Subscript(holder) if self._is_sequence(holder):
                return call("int", self._object(node))
            case ast.Subscript(holder, index):
                return self._out.load(self._object(holder), self._integer(index))
            case ast.BinOp(left, operator, right):
                return folded(ast.BinOp(self._integer(left), operator, self._integer(right)))
            case ast.UnaryOp(ast.USub() | ast.Invert() as operator, operand):
                minuend = ast.Constant(0 if isinstance(operator, ast.USub) else -1)
                return self._integer(ast.BinOp(minuend, ast.Sub(), operand))
            case ast.IfExp(test, body, orelse):
                return self._choice(test, body, orelse, False)
            case ast.Compare(ops=[_]):
                return call("int", self._condition(node))
        assert isinstance(node, ast.Compare | ast.BoolOp | ast.UnaryOp), ast.unparse(node)
        return self._choice(node, ast.Constant(1), ast.Constant(0), False)

    def _choice(self, test: ast.expr, body: ast.expr, orelse: ast.expr, is_object: bool) -> ast.expr:
        make, condition = self._object if is_object else self._integer, self._condition(test)
        if isinstance(condition, ast.Constant):
            return make(body if condition.value else orelse)
        with self._out.branch() as then:
            first = make(body)
        with self._out.branch() as otherwise:
            second = make(orelse)
        if not then and not otherwise:
            return ast.IfExp(condition, first, second)
        chosen = self._out.variable(None, is_object)
        self._out.choose(
            condition, [*then, ast.Assign([chosen], first)], [*otherwise, ast.Assign([chosen], second)]
        )
        return chosen

    def _condition(self, node: ast.expr) -> ast.expr:
        match node:
            case ast.UnaryOp(ast.Not(), operand):
                return negated(self._condition(operand))
            case ast.Compare(left, [operator], [right]):
                return folded(ast.Compare(self._integer(left), [operator], [self._integer(right)]))
            case ast.Compare(left, operators, rights):
                pairs = zip([left, *rights], operators, rights, strict=False)
                return self._condition(
                    ast.BoolOp(ast.And(), [ast.Compare(a, [op], [b]) for a, op, b in pairs])
                )
            case ast.BoolOp(operator, [first, *others]):
                return self._junction(self._condition(first), operator, others)
        return self._integer(node)

    def _junction(self, first: ast.expr, operator: ast.boolop, others: list[ast.expr]) -> ast.expr:
        """`and` or `or`, whose value is only true or false here."""
        out, is_and = self._out, isinstance(operator, ast.And)
        with out.branch() as prelude:
            second = self._condition(ast.BoolOp(operator, others) if others[1:] else others[0])
        if not prelude:
            return ast.BoolOp(operator, [first, second])
        truth = out.assign(out.variable(), ast.Constant(int(not is_and)))
        decided = ast.Assign([truth], ast.Constant(int(is_and)))
        prelude.append(ast.If(second if is_and else negated(second), [decided], []))
        out.choose(first if is_and else negated(first), prelude, [])
        return truth
