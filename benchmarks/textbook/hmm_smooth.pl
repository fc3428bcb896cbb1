% Did it rain on each day, given all the umbrellas?
0.5::rain(0).
0.7::rain(T) :- T > 0, S is T - 1, rain(S).
0.3::rain(T) :- T > 0, S is T - 1, \+rain(S).
0.9::umbrella(T) :- rain(T).
0.2::umbrella(T) :- \+rain(T).
evidence(umbrella(T)) :- between(1, 30, T), T mod 4 > 0.
evidence(umbrella(T), false) :- between(1, 30, T), T mod 4 =:= 0.
query(rain(T)) :- between(1, 30, T).
