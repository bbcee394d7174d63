"""What is printed with the results of several datasets."""

UNTRIED = (
    "This layout and protocol have been tried on synthetic copies only, never on the real files."
)
