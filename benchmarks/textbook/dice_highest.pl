% The highest of twelve dice.
1/6::die(D, 1); 1/6::die(D, 2); 1/6::die(D, 3); 1/6::die(D, 4); 1/6::die(D, 5); 1/6::die(D, 6) :-
    between(1, 12, D).
above(V) :- die(_, W), W > V.
highest(V) :- die(_, V), \+above(V).
query(highest(_)).
