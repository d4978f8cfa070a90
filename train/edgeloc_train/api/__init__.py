"""The names that ``edgeloc_train`` exports, for notebooks and scripts."""
