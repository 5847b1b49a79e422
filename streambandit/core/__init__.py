"""The learner's parts, and the one round that joins them.

    request -> adviser -> class weights (Algorithm 1) -> allocation -> draw
    loss    -> feedback -> adviser and class weights

All of it is plain Python. Only `steps` imports numba, and compiles the rest.
"""
