% Any of ten diseases may cause a symptom.
0.05::disease(D) :- between(1, 10, D).
causes(D, S) :- between(1, 10, D), between(1, 12, S), (D * 7 + S * S) mod 4 =:= 0.
0.6::symptom(S) :- causes(D, S), disease(D).
0.01::symptom(S) :- between(1, 12, S).
evidence(symptom(S)) :- between(1, 7, S).
evidence(symptom(S), false) :- between(8, 12, S).
query(disease(_)).
