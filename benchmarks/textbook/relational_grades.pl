% Able students do well in easy courses.
0.4::able(S) :- between(1, 8, S).
0.5::easy(C) :- between(1, 4, C).
0.95::passes(S, C) :- able(S), easy(C).
0.7::passes(S, C) :- able(S), between(1, 4, C), \+easy(C).
0.6::passes(S, C) :- easy(C), between(1, 8, S), \+able(S).
0.1::passes(S, C) :- between(1, 8, S), between(1, 4, C), \+able(S), \+easy(C).
evidence(passes(S, C)) :- between(1, 8, S), between(1, 4, C), (S * C + S) mod 3 > 0.
evidence(passes(S, C), false) :- between(1, 8, S), between(1, 4, C), (S * C + S) mod 3 =:= 0.
query(able(_)). query(easy(_)).
