"""Guessing pronunciations with an n-gram model of graphones: letters paired with their phones."""
