"""Features: from a walk to its template."""
