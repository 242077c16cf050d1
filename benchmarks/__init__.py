"""Speed and memory, each beside its baseline in the same run. Needs ffmpeg and a POSIX system."""
