"""From relevance maps to boxes: window scores, the max-plus recursion, its path, easing."""
