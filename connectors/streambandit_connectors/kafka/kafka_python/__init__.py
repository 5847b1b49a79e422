"""The client interface on kafka-python 3.0, with the ways round its faults.

Only this package touches kafka-python's private names. Each use gives its reason, and
tests/broker/test_client_traps.py shows the fault on a real broker.
"""
