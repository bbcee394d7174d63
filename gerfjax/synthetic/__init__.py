"""Seeded articulated walkers, with body, gait, clothes, bag, speed and noise set apart."""
