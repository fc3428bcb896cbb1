% Tomorrow's weather depends on today's.
0.5::weather(0, sun); 0.5::weather(0, rain).
0.7::weather(T, sun); 0.3::weather(T, rain) :- T > 0, S is T - 1, weather(S, sun).
0.4::weather(T, sun); 0.6::weather(T, rain) :- T > 0, S is T - 1, weather(S, rain).
query(weather(60, sun)).
