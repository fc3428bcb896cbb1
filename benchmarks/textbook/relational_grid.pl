% A way down and to the right through a grid of seven by seven.
0.7::open(_, _, _).
reach(1, 1).
reach(X, Y) :- X > 1, W is X - 1, reach(W, Y), open(W, Y, right).
reach(X, Y) :- Y > 1, V is Y - 1, reach(X, V), open(X, V, down).
query(reach(7, 7)).
