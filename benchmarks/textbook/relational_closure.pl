% Who is an ancestor of whom, where the records of parents are uncertain.
0.8::parent(A, B) :- between(1, 8, A), B is A + 1.
0.3::parent(A, B) :- between(1, 7, A), B is A + 2.
0.1::parent(9, 1).
ancestor(A, B) :- parent(A, B).
ancestor(A, C) :- ancestor(A, B), parent(B, C).
query(ancestor(_, _)).
