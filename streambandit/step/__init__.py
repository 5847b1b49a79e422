"""The one compiled step: draw an arm, weigh its loss, and move the class weights (Eq. 22).

Python calls it through `api`. `layout` and `program` describe its two arrays, and need no numba.
"""
