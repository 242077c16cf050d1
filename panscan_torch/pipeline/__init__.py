"""The stages joined, chunk by chunk, in bounded memory."""
