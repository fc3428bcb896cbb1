% An infection spreads among five people, day by day.
meets(P, Q) :- between(0, 4, P), Q is (P + 1) mod 5.
meets(P, Q) :- between(0, 4, Q), P is (Q + 1) mod 5.
ill(0, 0).
0.7::ill(P, T) :- T > 0, S is T - 1, ill(P, S).
0.3::ill(P, T) :- T > 0, S is T - 1, meets(P, Q), ill(Q, S).
evidence(ill(2, 4)).
query(ill(P, 6)) :- between(0, 4, P).
