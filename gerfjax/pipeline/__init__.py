"""From a table of walks to a fitted model: extraction, fitting, tuning and fusion."""
