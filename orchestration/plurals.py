"""Counts with their nouns, for the terminal and the pages."""


def counted(count: int, noun: str = "") -> str:
    ending = "" if count == 1 or not noun else "es" if noun.endswith("s") else "s"
    return f"{count:,} {noun}{ending}".rstrip()
