"""Orders of the variables: depth first from the roots, with several rules for what comes first."""

from collections.abc import Callable, Iterator, Sequence
from enum import Enum

from scproblog.circuit.diagram import Role
from scproblog.compiler.ordered.graph import Graph
from scproblog.program.ground import TRUE

TOP = 0  # stands for the roots among the modules
# In a formula of at most this many leaves, the decisions go above the coins that they switch.
SMALL_FORMULA = 16
_HEAVY = 1e15

# For TOP and each module, its *units* from the top down: leaves, and the modules within it.
# A module is listed after the one that it lies in.
Order = dict[int, list[int]]


class Rule(Enum):
    """Which of a node's parts is walked first. None is best on all programs."""

    LIGHTEST = "lightest first"
    HEAVIEST = "heaviest first"
    WRITTEN = "as written"


class Orders:
    def __init__(self, graph: Graph, modules: set[int]) -> None:
        self.graph, self._modules, self.bottom_up = graph, modules, graph.bottom_up()
        # The leaves of a node's formula as a tree. Past what floats can tell, later is heavier.
        weight = self._weight = [1.0] * len(graph.parts)
        for position, node in enumerate(self.bottom_up):
            if graph.parts[node] and node not in modules:
                total = sum([weight[abs(part)] for part in graph.inputs(node)])
                for atom in graph.loops.get(node, (node,)):
                    weight[atom] = total if total < _HEAVY else _HEAVY + position

    def by(self, rule: Rule, decisions_first: bool) -> Order:
        graph, weight = self.graph, self._weight
        key: Callable[[int], float] = {
            Rule.LIGHTEST: weight.__getitem__,
            Rule.HEAVIEST: lambda node: -weight[node],
            Rule.WRITTEN: lambda node: 0.0,
        }[rule]
        seen = bytearray(len(graph.parts))
        waiting = [leaf for leaves in graph.companions.values() for leaf in leaves]
        for node in (TRUE, *waiting):
            seen[node] = True
        roots = sorted(map(abs, graph.roots), key=weight.__getitem__, reverse=True)
        order = {TOP: self._units(roots, key, seen)}
        order[TOP] += sorted(set(waiting) - set(order[TOP]))
        modules = [unit for unit in order[TOP] if unit in self._modules]
        for module in modules:
            order[module] = self._units(sorted(map(abs, graph.parts[module]), key=key), key, seen)
            modules += [unit for unit in order[module] if unit in self._modules]
        if decisions_first:
            order[TOP].sort(key=self._is_no_decision)
        return order

    def _units(
        self, nodes: Sequence[int], key: Callable[[int], float], seen: bytearray
    ) -> list[int]:
        graph, units, entered = self.graph, list[int](), set[range]()
        pending: list[tuple[Iterator[int], int | None]] = [(iter(nodes), None)]
        while pending:
            for node in pending[-1][0]:
                if seen[node]:
                    continue
                seen[node] = True
                below = graph.companions.get(node, [])
                for leaf in below:
                    seen[leaf] = False
                if node in graph.variables or node in self._modules:
                    units.append(node)
                else:
                    below = sorted([*map(abs, graph.parts[node]), *below], key=key)
                if node in graph.loops and graph.loops[node] not in entered:
                    entered.add(graph.loops[node])
                    below += graph.loops[node]  # certain facts may have cut some of it off
                if below:
                    small = self._weight[node] <= SMALL_FORMULA and node not in graph.loops
                    pending.append((iter(below), len(units) if small else None))
                    break
            else:
                if (start := pending.pop()[1]) is not None:
                    units[start:] = sorted(units[start:], key=self._is_no_decision)
        return units

    def _is_no_decision(self, unit: int) -> bool:
        return unit in self._modules or self.graph.variables[unit].role is not Role.DECISION
