"""The papers' tables and figures, and the measurements in the docs. Run from the checkout."""
