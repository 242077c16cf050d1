# Deselaers, Dreuw and Ney (2008), as published.
lookahead: null
