% Is the die loaded, given twenty throws?
0.1::loaded.
0.5::six(_) :- loaded.
1/6::six(_) :- \+loaded.
evidence(six(T)) :- between(1, 20, T), T mod 3 =:= 0.
evidence(six(T), false) :- between(1, 20, T), T mod 3 =\= 0.
query(loaded).
