% The parts of speech in a sentence.
0.6::tag(1, det); 0.3::tag(1, noun); 0.1::tag(1, verb).
0.05::tag(T, det); 0.9::tag(T, noun); 0.05::tag(T, verb) :- T > 1, S is T - 1, tag(S, det).
0.1::tag(T, det); 0.2::tag(T, noun); 0.7::tag(T, verb) :- T > 1, S is T - 1, tag(S, noun).
0.6::tag(T, det); 0.3::tag(T, noun); 0.1::tag(T, verb) :- T > 1, S is T - 1, tag(S, verb).
0.9::word(T, the); 0.05::word(T, fish); 0.05::word(T, can) :- tag(T, det).
0.02::word(T, the); 0.6::word(T, fish); 0.38::word(T, can) :- tag(T, noun).
0.02::word(T, the); 0.38::word(T, fish); 0.6::word(T, can) :- tag(T, verb).
said(0, the). said(1, fish). said(2, can). said(3, fish).
evidence(word(T, W)) :- between(1, 14, T), K is (T - 1) mod 4, said(K, W).
query(tag(T, _)) :- between(1, 14, T).
