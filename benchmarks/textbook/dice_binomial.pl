% The number of heads in thirty tosses.
0.3::heads(_).
count(0, 0).
count(N, K) :- N > 0, M is N - 1, count(M, J), heads(N), K is J + 1.
count(N, K) :- N > 0, M is N - 1, count(M, K), \+heads(N).
query(count(30, _)).
