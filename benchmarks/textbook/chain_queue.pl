% A queue with room for five.
0.5::arrives(_). 0.45::served(_).
change(T, 1) :- arrives(T), \+served(T).
change(T, -1) :- served(T), \+arrives(T).
change(T, 0) :- arrives(T), served(T).
change(T, 0) :- \+arrives(T), \+served(T).
waiting(0, 0).
waiting(T, N) :- T > 0, S is T - 1, waiting(S, M), change(S, D), N is max(0, min(5, M + D)).
query(waiting(20, _)).
