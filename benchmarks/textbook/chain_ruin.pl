% A gambler with three coins plays until he has none or eight.
0.48::wins(_).
has(0, 3).
has(T, N) :- T > 0, S is T - 1, has(S, M), M > 0, M < 8, wins(S), N is M + 1.
has(T, N) :- T > 0, S is T - 1, has(S, M), M > 0, M < 8, \+wins(S), N is M - 1.
ruined :- between(1, 30, T), has(T, N), N = 0.
query(ruined).
