% The made-up network of ../marketing.pl, with its probabilities left to be learned.
% cascades.csv holds 2,000 made-up campaigns, drawn from that program: who was marketed to, and
% who bought. One outcome in ten went unrecorded, and is an empty cell.

person(a). person(b). person(c). person(d). person(e). person(f).

% trusts(X, Y): X buys when Y does.
t(_)::trusts(b, a).
t(_)::trusts(c, a).
t(_)::trusts(a, b).
t(_)::trusts(c, b).
t(_)::trusts(d, c).
t(_)::trusts(c, d).
t(_)::trusts(d, e).
t(_)::trusts(f, e).
t(_)::trusts(e, f).

?::marketed(P) :- person(P).

% One probability for everybody.
t(0.5)::buys(P) :- marketed(P).
buys(P) :- trusts(P, Q), buys(Q).

query(buys(P)) :- person(P).
