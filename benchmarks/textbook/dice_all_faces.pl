% Ten throws show every face.
1/6::die(D, 1); 1/6::die(D, 2); 1/6::die(D, 3); 1/6::die(D, 4); 1/6::die(D, 5); 1/6::die(D, 6) :-
    between(1, 10, D).
missing :- between(1, 6, V), \+seen(V).
seen(V) :- die(_, V).
complete :- \+missing.
query(complete).
