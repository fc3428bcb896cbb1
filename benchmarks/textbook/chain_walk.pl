% A random walk on a ring of six places.
1/3::step(T, -1); 1/3::step(T, 0); 1/3::step(T, 1) :- between(0, 19, T).
at(0, 0).
at(T, P) :- T > 0, S is T - 1, at(S, Q), step(S, D), P is (Q + D + 6) mod 6.
query(at(15, _)).
