% Viral marketing on a made-up network: whom should we market to, so that most people buy?
% The objective is the sum of the queries. Give the number of people with --budget.

person(a). person(b). person(c). person(d). person(e). person(f).

% trusts(X, Y): X buys when Y does.
0.6::trusts(b, a).
0.5::trusts(c, a).
0.4::trusts(a, b).
0.3::trusts(c, b).
0.5::trusts(d, c).
0.2::trusts(c, d).
0.7::trusts(d, e).
0.6::trusts(f, e).
0.3::trusts(e, f).

?::marketed(P) :- person(P).

0.8::buys(P) :- marketed(P).
buys(P) :- trusts(P, Q), buys(Q).

query(buys(P)) :- person(P).
