"""What everything else is made of: the table, the plugin contract, methods, names and errors."""
