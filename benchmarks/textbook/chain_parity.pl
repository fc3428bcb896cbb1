% A bit passes through noisy relays, each of which may flip it.
0.02::flips(_).
one(0).
one(N) :- N > 0, M is N - 1, one(M), \+flips(N).
one(N) :- N > 0, M is N - 1, \+one(M), flips(N).
query(one(300)).
