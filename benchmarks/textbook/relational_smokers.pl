% Stress and friends make people smoke.
person(P) :- between(0, 7, P).
friend(P, Q) :- person(P), Q is (P + 1) mod 8.
friend(P, Q) :- person(Q), P is (Q + 1) mod 8.
friend(0, 4). friend(4, 0).
0.3::stress(P) :- person(P).
0.2::influences(P, Q) :- friend(P, Q).
smokes(P) :- stress(P).
smokes(P) :- influences(Q, P), smokes(Q).
0.4::asthma(P) :- smokes(P).
evidence(smokes(2)). evidence(asthma(5)). evidence(asthma(7), false).
query(smokes(_)).
