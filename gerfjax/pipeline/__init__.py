"""Methods as recipes of plugins: parsing, fitting, scoring and tuning them."""
