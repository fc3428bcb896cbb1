% Four heads in a row within forty tosses.
0.5::heads(_).
run(_, 0).
run(T, K) :- T > 0, K > 0, heads(T), S is T - 1, J is K - 1, run(S, J).
streak :- between(4, 40, T), run(T, 4).
query(streak).
