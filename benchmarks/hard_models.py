"""Planners' models with other numbers and in other phrasings.

The phrasings of one model and seed state the same problem, so they must have the same optimum.
"""

import random

BUYING = """
?::buy(S) :- sup(S,_,_,_).
P::up(S) :- sup(S,_,P,_), buy(S).
"""
COST = "{ buy(S) => C :- sup(S,_,_,C). }"
DELIVERED = "{ up(S) => Q :- sup(S,Q,_,_). }"


def supplier_table(count: int, seed: int) -> tuple[str, int]:
    """Facts with an amount, a reliability and a price; and a demand of 30% of all amounts."""
    rng, lines, total = random.Random(seed), [], 0
    for supplier in range(1, count + 1):
        amount, reliability = rng.randint(7, 40), rng.randint(76, 98) / 100
        price = round(amount * reliability**2 * rng.uniform(0.95, 1.2) + rng.randint(1, 4))
        lines.append(f"sup({supplier},{amount},{reliability},{price}).")
        total += amount
    return "\n".join(lines), round(0.3 * total)


def suppliers(table: str, demand: int, phrasing: str) -> str:
    """`counter`, `findall`, `sum` and `shortfall` are one problem; the others are its relatives."""
    cheapest = f"#minimize {COST}.\n"
    likely = cheapest + "0.95 { ok. }.\n"
    endings = {
        "counter": f"""{likely}ok :- ge({table.count("sup(")},{demand}).
ge(_,D) :- D =< 0.
ge(I,D) :- D > 0, I > 0, J is I-1, ge(J,D).
ge(I,D) :- D > 0, sup(I,Q,_,_), up(I), J is I-1, E is D-Q, ge(J,E).""",
        "findall": f"""{likely}:- use_module(library(lists)).
ok :- findall(Q, (sup(S,Q,_,_), up(S)), L), sum_list(L,T), T >= {demand}.""",
        "sum": f"{likely}ok :- #sum {DELIVERED} >= {demand}.",
        "shortfall": f"{cheapest}{{ short. }} 0.05.\nshort :- #sum {DELIVERED} < {demand}.",
        "normal": f"""{likely}demand ~ normal({demand}, {demand // 10}).
ok :- #sum {DELIVERED} >= demand.""",
        "cvar": f"{cheapest}{demand} cvar(0.8) {DELIVERED}.",
        "budget": f"""#maximize {{ ok. }}.\n{COST} {round(1.15 * demand)}.
ok :- #sum {DELIVERED} >= {demand}.""",
    }
    return f"{table}{BUYING}{endings[phrasing]}\n"


def spares(count: int, seed: int, phrasing: str) -> str:
    """The cheapest spares that keep the risk of losing any k-out-of-n subsystem below 1e-9."""
    rng = random.Random(seed)
    table = "\n".join(
        f"sub({s},{rng.randint(1, 3)},{10 ** rng.uniform(-3.5, -2):.5f},{rng.randint(2, 11)})."
        for s in range(count)
    )
    common = """
slot(S,I) :- sub(S,K,_,_), M is K+5, between(1,M,I).
Q::bad(S,I) :- sub(S,_,Q,_), slot(S,I).
1e-4::quake.
0.02::bad(S,I) :- quake, slot(S,I).
up(S,I) :- has(S,I), \\+bad(S,I).
top :- sub(S,K,_,_), #sum { up(S,I) :- slot(S,I). } < K.
{ top. } 1e-9.
"""
    endings = {
        "levels": """?::spares(S,0..5) :- sub(S,_,_,_).
has(S,I) :- sub(S,K,_,_), between(0,5,N), M is K+N, between(1,M,I), spares(S,N).
#minimize { spares(S,N) => N*C :- sub(S,_,_,C), between(0,5,N). }.""",
        "yes-or-no": """?::extra(S,I) :- sub(S,K,_,_), slot(S,I), I > K.
has(S,I) :- sub(S,K,_,_), between(1,K,I).
has(S,I) :- extra(S,I).
#minimize { extra(S,I) => C :- sub(S,K,_,C), slot(S,I), I > K. }.""",
    }
    return f"{table}{common}{endings[phrasing]}\n"


def maintenance(count: int, seed: int, phrasing: str, weeks: int = 10) -> str:
    """Machines that wear out unseen, and one crew to inspect or overhaul them."""
    rng = random.Random(seed)
    table = "\n".join(
        f"mach({m},{rng.randint(10, 28) / 100},{rng.randint(60, 135)})." for m in range(count)
    )
    visits = {
        "yes-or-no": "?::inspect(M,T) :- slot(M,T).\n?::overhaul(M,T) :- slot(M,T).",
        "one-of-n": "?::skip(M,T); ?::inspect(M,T); ?::overhaul(M,T) :- slot(M,T).",
    }
    return f"""{table}
week(T) :- between(1,{weeks},T).
slot(M,T) :- mach(M,_,_), week(T).
{visits[phrasing]}
P::worn(M,T) :- slot(M,T), mach(M,P,_).
worn(M,T) :- slot(M,T), S is T-1, left(M,S).
0.9::alarm(M,T) :- inspect(M,T), worn(M,T).
0.1::alarm(M,T) :- inspect(M,T), \\+worn(M,T).
?::repair(M,T) :- alarm(M,T).
fixed(M,T) :- repair(M,T).
fixed(M,T) :- overhaul(M,T).
left(M,T) :- slot(M,T), worn(M,T), \\+fixed(M,T).
#minimize {{ inspect(M,T) => 3 :- slot(M,T). fixed(M,T) => 25 :- slot(M,T).
            left(M,T) => 0.3*L :- slot(M,T), mach(M,_,L). }}.
{{ inspect(M,T) :- mach(M,_,_). overhaul(M,T) :- mach(M,_,_). }} {3 * count // 8} :- week(T).
"""
