% Three appliances switch on and off, and a meter shows whether any is on.
0.3::on(A, 0) :- between(1, 3, A).
0.8::on(A, T) :- T > 0, S is T - 1, on(A, S).
0.1::on(A, T) :- between(1, 3, A), T > 0, S is T - 1, \+on(A, S).
0.9::high(T) :- on(_, T).
0.05::high(_).
evidence(high(T)) :- between(1, 10, T), T mod 5 > 1.
evidence(high(T), false) :- between(1, 10, T), T mod 5 < 2.
query(on(_, 10)).
