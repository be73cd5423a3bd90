"""Whatever users pass, as checked arrays and label codes."""
