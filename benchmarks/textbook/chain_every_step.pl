% A machine fails and is repaired. Is it up at each step?
0.05::fails(_). 0.4::repaired(_).
up(0).
up(T) :- T > 0, S is T - 1, up(S), \+fails(S).
up(T) :- T > 0, S is T - 1, \+up(S), repaired(S).
query(up(T)) :- between(1, 100, T).
