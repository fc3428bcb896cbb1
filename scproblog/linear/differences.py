"""Bounds on differences between units, which decide how tight the model's relaxation is.

Two cofactors of one formula rise and fall together, which their separate intervals do not show.
Walking down from both at once does, as the two walks soon meet.
"""

from scproblog.linear.affine import Form, Interval, span, subtract
from scproblog.linear.network import Network, Switch

_NOTHING = -2  # a unit that is always 0
# Pairs past this many are bounded by their own intervals.
MOST_PAIRS = 150_000

_Pair = tuple[int, int]
_Matching = list[tuple[float, _Pair]]


class Differences:
    def __init__(self, network: Network) -> None:
        self._units = network.units
        self._intervals = network.intervals({}) | {_NOTHING: (0.0, 0.0)}
        self._rank = {number: -sum(ends) for number, ends in self._intervals.items()}
        self._pairs: dict[_Pair, Interval] = {}

    def swing(self, switch: int) -> Interval:
        """Bounds on what a switch with one choice gains when that is taken."""
        without, taken = self._units[switch].forms
        matching = self._match(taken, without)
        pending: list[tuple[_Pair, list[_Matching] | None]] = [(p, None) for _, p in matching]
        while pending:
            pair, options = pending.pop()
            if options is not None:
                lows, highs = zip(*map(self._total, options), strict=True)
                self._pairs[pair] = min(lows), max(highs)
            elif pair in self._pairs:
                continue
            elif options := self._step(*pair):
                pending.append((pair, options))
                pending += [(p, None) for option in options for _, p in option]
            else:
                self._pairs[pair] = span({pair[0]: 1.0, pair[1]: -1.0}, self._intervals)
        return self._total(matching)

    def _step(self, first: int, second: int) -> list[_Matching]:
        """The difference under each option of the higher switch; empty where the walk ends."""
        a, b = self._units.get(first), self._units.get(second)
        if not (isinstance(a, Switch) and isinstance(b, Switch)) or len(self._pairs) > MOST_PAIRS:
            return []
        if (a.level, a.choices) == (b.level, b.choices):
            return list(map(self._match, a.forms, b.forms))
        if (a.level, -len(a.choices)) > (b.level, -len(b.choices)):
            return [self._match(form, {second: 1.0}) for form in a.forms]
        return [self._match({first: 1.0}, form) for form in b.forms]

    def _match(self, first: Form, second: Form) -> _Matching:
        """`first - second` as a weighted sum of pairs. Any would do; like with like is tight."""
        difference = subtract(first, second)
        ordered = sorted(difference, key=self._rank.__getitem__, reverse=True)
        added = [number for number in ordered if difference[number] > 0]
        taken = [number for number in ordered if difference[number] < 0]
        matching = []
        while added and taken:
            a, b = added[-1], taken[-1]
            weight = min(difference[a], -difference[b])
            matching.append((weight, (a, b)))
            difference[a] -= weight
            difference[b] += weight
            if not difference[a]:
                added.pop()
            if not difference[b]:
                taken.pop()
        matching += [(difference[a], (a, _NOTHING)) for a in added]
        return matching + [(-difference[b], (_NOTHING, b)) for b in taken]

    def _total(self, matching: _Matching) -> Interval:
        least = most = 0.0
        for weight, pair in matching:
            low, high = self._pairs[pair]
            least, most = least + weight * low, most + weight * high
        return least, most
