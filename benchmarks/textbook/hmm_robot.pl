% A robot in a corridor of eight cells sees whether it is beside a door.
door(1). door(4). door(5).
0.25::in(0, 0); 0.25::in(0, 2); 0.25::in(0, 4); 0.25::in(0, 6).
0.1::move(T, 0); 0.8::move(T, 1); 0.1::move(T, 2) :- between(0, 11, T).
in(T, C) :- T > 0, S is T - 1, in(S, B), move(S, D), C is (B + D) mod 8.
beside(T) :- in(T, C), door(C).
0.85::sees(T) :- beside(T).
0.1::sees(T) :- \+beside(T).
evidence(sees(T)) :- between(1, 10, T), T mod 3 =:= 1.
evidence(sees(T), false) :- between(1, 10, T), T mod 3 =\= 1.
query(in(10, _)).
