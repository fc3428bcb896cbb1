"""ProbLog's stack machine, mended so that it reports no false loop through negation.

The machine tracks one open cycle at a time, and takes a cycle below a negation for part of a cycle
above it. Here the goal under a negation, or under `findall`, runs on a stack of its own.
"""

from copy import copy
from itertools import count
from typing import Any

from problog.engine import DefaultEngine
from problog.engine_builtin import check_mode
from problog.engine_unify import UnifyError, unify_value
from problog.eval_nodes import EvalNot, NegativeCycle, results_to_actions
from problog.formula import LogicFormula
from problog.logic import Term, is_ground

from scproblog.language.terms import calculate

# Each stack costs a few of Python's frames. Deeper negations stay on the innermost stack.
_MOST_STACKS = 100
_UNIQUE = count()


class Formula(LogicFormula):
    """Keeps a node for each uncertain ground atom, so that copies of a network stay alike."""

    def add_or(self, components: Any, readonly: bool = True, name: Any = None, **more: Any) -> Any:
        is_atom = name is not None and not self.keep_all and not is_body(name)
        return super().add_or(components, readonly=readonly and not is_atom, name=name, **more)


def is_body(name: Term) -> bool:
    """Whether ProbLog made this atom for the body of an annotated clause."""
    return name.functor.startswith("body_") and name.functor[5:].isdigit()


class Machine(DefaultEngine):
    def __init__(self) -> None:
        super().__init__(label_all=True)
        self.add_simple_builtin("is", 2, _is)
        self._depth = 0
        # Nodes that stand for goals which an outer stack was still proving.
        self._promises: list[tuple[Any, Any, int]] = []

    def prepare(self, db: Any) -> Any:
        return db  # ProbLog would copy it to a database that runs any Python code

    def printStack(self, pointer: Any = None) -> None:  # noqa: N802
        """Keep quiet before an internal error."""

    def execute(self, node_id: int, **context: Any) -> Any:
        if context.get("subcall"):
            return DefaultEngine.execute(self._inner(), node_id, **context)
        results = super().execute(node_id, **context)
        while self._promises:
            target, goal, promise = self._promises.pop()
            for _, node in target._cache[goal]:
                target.add_disjunct(promise, node)
        return results

    def eval_neg(self, **context: Any) -> Any:
        if self._depth >= _MOST_STACKS:
            return super().eval_neg(**context)
        negation = EvalNot(pointer=self.pointer, engine=self, **context)
        _, child, _, call = negation.createCall(negation.node.child)
        del call["parent"]
        for result, node in self.execute(child, subcall=True, **call):
            negation.new_result(result, node)
        return negation.complete()[1]

    def eval_define(self, node: Any, context: Any, target: Any, **more: Any) -> Any:
        goal = (node.functor, context)
        active = self._depth and target._cache.getEvalNode(goal)
        if not active or active.engine is self or goal in target._cache:
            return super().eval_define(node, context, target, **more)
        if target.keep_all or not is_ground(*context):
            raise NegativeCycle(more["database"].lineno(node.location))
        # Whether this is a loop through negation shows in the ground program.
        promise = target.add_or((), placeholder=True, name=Term(node.functor, *context))
        self._promises.append((target, goal, promise))
        defaults = {"identifier": None, "transform": None, "is_root": False}
        return results_to_actions(
            [(context, promise)], self, node, context, target, **defaults | more
        )

    def _inner(self) -> "Machine":
        inner = copy(self)
        inner.node_types = {
            kind: getattr(inner, method.__name__) for kind, method in self.node_types.items()
        }
        inner.shrink_stack()
        inner.pointer, inner.cycle_root, inner.ignoring = 0, None, set()
        inner._depth += 1
        return inner

    def get_non_cache_functor(self) -> str:
        return f"_nocache_{next(_UNIQUE)}"  # unique across stacks


def _is(result: Any, expression: Term, **context: Any) -> list[tuple[Term, Term]]:
    check_mode((result, expression), ["*g"], functor="is", **context)
    try:
        return [(unify_value(result, calculate(expression), {}), expression)]
    except UnifyError:
        return []
