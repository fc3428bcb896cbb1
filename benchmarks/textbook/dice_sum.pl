% The total of eight dice.
1/6::die(D, 1); 1/6::die(D, 2); 1/6::die(D, 3); 1/6::die(D, 4); 1/6::die(D, 5); 1/6::die(D, 6) :-
    between(1, 8, D).
total(0, 0).
total(D, S) :- D > 0, C is D - 1, total(C, R), die(D, V), S is R + V.
query(total(8, _)).
