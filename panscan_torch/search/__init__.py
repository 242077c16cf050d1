"""From relevance maps to boxes: window scores, the max-plus recursion, traceback, easing."""
