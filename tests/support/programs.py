"""Programs that no limit is enough for."""

import itertools

ENDLESS = "?::d. count(N) :- M is N + 1, count(M). q :- d, count(0). query(q)."


def dense_network(people=12):
    """Viral marketing on a complete graph, whose diagram explodes."""
    pairs = itertools.combinations(range(people), 2)
    return "\n".join(
        [
            *(f"0.0{1 + (a + b) % 4}::link({a}, {b})." for a, b in pairs),
            *(f"?::marketed({person}). query(buys({person}))." for person in range(people)),
            "buys(P) :- marketed(P).",
            "buys(P) :- link(P, Q), buys(Q).",
            "buys(P) :- link(Q, P), buys(Q).",
        ]
    )
