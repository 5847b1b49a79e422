"""`streambandit demo`: the main job, with a crash in the middle."""


def demo() -> None:
    """Watch a router adapt, be killed, and carry on."""
    from .demo_router import show

    show()
