% A random graph on six points has a triangle.
0.3::edge(A, B) :- between(1, 6, A), between(1, 6, B), A < B.
triangle :- edge(A, B), edge(B, C), edge(A, C).
query(triangle).
