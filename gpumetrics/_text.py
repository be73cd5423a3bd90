"""Users' names and labels, made safe to show."""


def printable(value: object) -> str:
    """Escape line breaks, terminal codes and whatever else cannot be seen."""
    text = str(value)
    return text if text.isprintable() else "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)
