"""Results as the manual's tables."""


def show(header, rows):
    for row in (header, ["---"] + ["--:"] * (len(header) - 1), *rows):
        print(f"| {' | '.join(row)} |")
    print(flush=True)


def cells(figures, form=",.0f"):
    return [f"**{x:{form}}**" if x == min(figures) else f"{x:{form}}" for x in figures]
